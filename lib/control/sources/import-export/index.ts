export { exportSkills, skillMarkdown, zipModeOf } from './export';
export { importSkills } from './import';
