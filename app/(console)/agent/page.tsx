export { AgentPage as default } from '@/components/agent/agent-page';
