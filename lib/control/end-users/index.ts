export { eraseUser } from './erase';
