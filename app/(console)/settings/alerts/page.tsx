export { AlertsPage as default } from '@/components/settings/alerts-page';
