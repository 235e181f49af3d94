import type { AgentStep } from '@/lib/control/test-agent/schema';
import type { TestServer } from './server';

/** Gives a function that adds the customer's words or the operator's answer, and gives the steps that follow. */
export function conversationWith(server: TestServer, trace_id: string) {
  const steps: AgentStep[] = [];
  return async (said: string | boolean): Promise<AgentStep[]> => {
    const start = steps.push(
      typeof said === 'string' ? { type: 'customer', text: said } : { type: 'approval', granted: said },
    );
    while (!['reply', 'question', undefined].includes(steps.at(-1)?.type))
      steps.push((await server.api('POST', '/agent/step', { trace_id, steps })).body);
    return steps.slice(start);
  };
}

/** One word for each step. */
export const outline = (steps: AgentStep[]): string =>
  steps
    .map((step) => Object(step))
    .map((step) => step.kind ?? step.reason ?? step.envelope?.error?.code ?? step.type)
    .join(' ');
