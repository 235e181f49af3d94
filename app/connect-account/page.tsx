export { ConnectAccountPage as default } from '@/components/auth/connect-account-page';
