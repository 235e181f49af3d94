export { TracesPage as default } from '@/components/traces/traces-page';
