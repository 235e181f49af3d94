export { SecretsPage as default } from '@/components/secrets/secrets-page';
