export { FirstSection as default } from '@/components/settings/settings-layout';
