export { addCases } from './cases';
