export { askForText, chooserFor, type SkillChoice, type SkillChooser } from './model';
export { nextStep } from './step';
