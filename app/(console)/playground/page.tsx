export { PlaygroundPage as default } from '@/components/playground/playground-page';
