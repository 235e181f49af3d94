export { RolloutsPage as default } from '@/components/rollouts/rollouts-page';
