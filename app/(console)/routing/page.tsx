export { RoutingPage as default } from '@/components/routing/routing-page';
