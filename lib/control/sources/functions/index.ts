export { listFunctions } from './ownership';
export { proposeFunctions } from './propose';
export { getFunctionTexts } from './texts';
