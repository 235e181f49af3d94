export { PeoplePage as default } from '@/components/settings/people-page';
