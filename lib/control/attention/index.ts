export { getAttention } from './attention';
