export { SkillPage as default } from '@/components/skills/skill-page';
