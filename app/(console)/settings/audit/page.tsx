export { AuditPage as default } from '@/components/settings/audit-page';
