// Turns the events of Claude Code's hooks into calls in the log.

import { LRUCache } from 'lru-cache';
import type { RegistryContext } from '@/lib/control/registry';
import { authorize } from '@/lib/domain/access/authorize';
import { requestContext } from '@/lib/domain/call/context';
import { failed } from '@/lib/domain/call/outcome';
import type { FinishedSpan } from '@/lib/domain/call/span';
import type { CallLog } from '@/lib/observe/traces';
import { Refusal } from '@/lib/util/errors';
import { orderedId } from '@/lib/util/ids';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { addMs, HOUR_MS } from '@/lib/util/time';
import { folderNameOf } from './folders';
import { type HookEvent, MAX_PROMPT_CHARS, skillUsedIn } from './schema';

const NOT_LOADED = failed('EXECUTION_FAILED', 'Claude Code could not load the skill.');

/** A prompt arrives before the use that it leads to. It waits in memory, so one that leads to none is never stored. */
const prompts = new LRUCache<string, string>({
  ttl: HOUR_MS,
  maxSize: 4_000_000,
  sizeCalculation: (prompt, key) => prompt.length + key.length,
});

/** A use of a skill that is not from this install, or not in the key's reach, is ignored: people have skills of their own. */
export async function reportUse(context: RegistryContext & { callLog: CallLog }, event: HookEvent): Promise<void> {
  const { actor, catalogue, callLog, now } = context;
  const promptKey = `${actor.id} ${event.session_id} ${event.prompt_id}`;
  // The copy lets go of a long prompt, which a slice alone would keep in memory.
  const prompt = event.prompt ? Buffer.from(event.prompt.slice(0, MAX_PROMPT_CHARS)).toString() : undefined;
  if (prompt && event.hook_event_name === 'UserPromptSubmit') prompts.set(promptKey, prompt);
  const used = skillUsedIn(event);
  if (!used) return;
  const state = [...catalogue.skills.values()].find(
    ({ name, shown, stable, rollout }) =>
      shown.definition.kind === 'instructions' && (stable ?? rollout) && folderNameOf(catalogue, name) === used,
  );
  if (!state || !authorize(actor, 'report_use', state)) return;
  if (!callLog.hasRoom()) throw new Refusal('not_ready', msg('call.log_full'));

  const { hook_event_name, tool_response, duration_ms: latencyMs = 0, session_id, subject, user } = event;
  const hasFailed =
    hook_event_name === 'PostToolUseFailure' || (isObject(tool_response) && tool_response.success === false);
  const span: FinishedSpan = {
    id: orderedId(),
    parentId: null,
    kind: 'call',
    skill: state.name,
    definition: state.shown.definition,
    version: event.version,
    startedAt: addMs(now(), -latencyMs),
    latencyMs,
    input: {},
    inputValid: true,
    outcome: hasFailed ? NOT_LOADED : { ok: true, data: null },
  };
  const fields = { trace_id: session_id, subject, user, query: prompt ?? prompts.get(promptKey) };
  await callLog.record({ ...requestContext({ actor, source: 'external' }, fields), spans: [span] });
}
