export { type Scan, type ScannedSkill, type ScanOptions, scanSkills } from './scan';
