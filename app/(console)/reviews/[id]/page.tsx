export { ReviewPage as default } from '@/components/reviews/review-page';
