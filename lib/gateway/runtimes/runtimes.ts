import { failed } from '@/lib/domain/call/outcome';
import type { ReadBlobs } from '@/lib/domain/skill/definition';
import type { Breakers } from '../breakers/breakers';
import { type FlowStore, flowRuntime } from './flow';
import { handlerRuntime } from './handler';
import { callHttp } from './http/http';
import { instructionsRuntime } from './instructions';
import { McpServers } from './mcp/mcp';
import type { RunnerPool } from './process';
import type { Runtimes } from './runtime';

export interface RuntimeParts {
  pool: RunnerPool;
  readBlobs: ReadBlobs;
  skillEnv: string[];
  /** The author's commands and the sample have no database, and leave these two out. */
  mcpServers?: McpServers;
  flowStore?: FlowStore;
}

/** The runtime of each kind of skill. The compiler asks for a line here when `KINDS` gains a kind. */
export function createRuntimes(parts: RuntimeParts, breakers: Breakers): Runtimes {
  const { pool, readBlobs, skillEnv, mcpServers = new McpServers([]), flowStore } = parts;
  return {
    code: handlerRuntime((skill, request) => pool.run(skill, request), skillEnv),
    http: handlerRuntime(callHttp, skillEnv),
    mcp: handlerRuntime((skill, request) => mcpServers.call(skill, request), skillEnv),
    flow: flowRuntime(breakers, flowStore),
    instructions: instructionsRuntime(readBlobs),
    external: {
      run: async ({ name }) => ({
        outcome: failed('RUNS_ELSEWHERE', `${name} runs elsewhere: SkillOps holds only its definition.`),
      }),
    },
  };
}
