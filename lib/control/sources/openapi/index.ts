export { isGzip, mayBeOpenApi } from './document';
export { downloadDocument } from './download';
export { importOpenApi } from './import';
