export { NotFoundPage as default } from '@/components/shell/dead-ends';
