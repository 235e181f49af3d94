export { SkillsPage as default } from '@/components/skills/skills-page';
