// The tool with which a model fetches the result of a call that waited for a person.

import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { getApproval } from '@/lib/control/approvals';
import { visibleTo } from '@/lib/domain/access/authorize';
import { asksForApproval, coveredBy, servingDefinitions } from '@/lib/domain/skill/approval';
import type { SkillState } from '@/lib/domain/skill/version';
import { getOrCreate } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { text } from '@/lib/util/zod-fields';
import { parseInput } from '../request';
import type { McpRequestContext } from './context';
import { dataResult } from './results';

const inputSchema = z.object({ approval_id: text(64).describe('The id that came with APPROVAL_PENDING.') });

const GET_APPROVAL: Tool = {
  name: 'get_approval',
  description:
    'Check a call that answered APPROVAL_PENDING. `status` is pending, approved, denied or expired. `result` is null until the call has ended.',
  inputSchema: z.toJSONSchema(inputSchema, { io: 'input' }) as Tool['inputSchema'],
  annotations: { readOnlyHint: true },
};

/** A skill of the same name wins. */
export const isApprovalTool = ({ services: { catalogue } }: McpRequestContext, name: string): boolean =>
  name === GET_APPROVAL.name && !catalogue.has(catalogue.resolveAlias(name));

/** By the skills that an actor sees. The catalogue makes a new map at every change, so an entry never goes stale. */
const mayBeHeld = new WeakMap<ReadonlyMap<string, SkillState>, boolean>();

/** The tool is listed only for a client whose calls could be held. */
export function approvalTools(context: McpRequestContext): Tool[] {
  const { skills } = context.services.catalogue;
  const visible = visibleTo(context.actor, skills);
  const definitionsOf = (name: string) => servingDefinitions(skills.get(name));
  const isNeeded = getOrCreate(mayBeHeld, visible, () =>
    [...visible.values()]
      .flatMap(servingDefinitions)
      .some((one) => asksForApproval(one) || (one.kind === 'flow' && coveredBy(one, definitionsOf).length > 0)),
  );
  return isNeeded && isApprovalTool(context, GET_APPROVAL.name) ? [GET_APPROVAL] : [];
}

export async function callApprovalTool(
  { services, actor }: McpRequestContext,
  input: JsonObject,
): Promise<CallToolResult> {
  const { approval_id } = parseInput(inputSchema, input);
  const { id, status, skill, expires_at, comment, result } = await getApproval(
    { ...services, actor },
    { id: approval_id },
  );
  return dataResult({ id, status, skill, expires_at, comment, result });
}
