export { TracePage as default } from '@/components/traces/trace-page';
