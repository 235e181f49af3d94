export { formatProblem } from './problems';
export { type Scan, type ScannedSkill, type ScanOptions, scanSkills } from './scan';
export { toolName } from './tool-name';
