export { reachesLaptops } from './devices';
export { type InstallableSkill, installableSkills, listingOf, readFolder } from './folders';
export { skillArchive, skillIndex } from './skill-index';
export { reportUse } from './uses';
