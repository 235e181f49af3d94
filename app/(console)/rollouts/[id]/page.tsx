export { RolloutPage as default } from '@/components/rollouts/rollout-page';
