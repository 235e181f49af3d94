export { OverviewPage as default } from '@/components/health/overview-page';
