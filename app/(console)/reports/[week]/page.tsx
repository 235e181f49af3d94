export { ReportPage as default } from '@/components/reports/report-page';
