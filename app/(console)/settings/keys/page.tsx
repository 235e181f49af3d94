export { KeysPage as default } from '@/components/settings/keys-page';
