export { ImportPage as default } from '@/components/openapi/import-page';
