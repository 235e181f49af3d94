export { mayBeOpenApi } from './document';
export { downloadDocument } from './download';
export { importOpenApi } from './import';
