export { ConsentPage as default } from '@/components/auth/consent-page';
