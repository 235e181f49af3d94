export { exportSkills, zipModeOf } from './export';
export { importSkills } from './import';
