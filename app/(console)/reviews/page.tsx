export { ReviewsPage as default } from '@/components/reviews/reviews-page';
