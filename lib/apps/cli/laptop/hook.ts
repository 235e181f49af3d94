// Reports one use to the install. Unlike Claude Code's own HTTP hook, it knows the version, and sends no more than it must.

import { createReadStream } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { type HookEvent, hookEventSchema, MAX_PROMPT_CHARS, skillUsedIn } from '@/lib/control/laptops/schema';
import { CommandError } from '@/lib/util/errors';
import { isObject, tryParseJson } from '@/lib/util/json';
import { installUrl, request } from './request';
import { copyIn, readState } from './state';

/** The person waits for a hook. */
const TIMEOUT_MS = 3000;

interface HookOptions {
  url: string;
  prompt?: boolean;
  user?: string;
}

interface TranscriptLine {
  promptId?: string;
  type?: string;
  message?: { content?: string | { text?: string }[] };
}

/** The event of a tool has no prompt, so it is read from the session's transcript. The use is reported without it too. */
async function promptOf({ prompt, prompt_id, transcript_path }: HookEvent): Promise<string | undefined> {
  if (prompt || !prompt_id) return prompt;
  try {
    for await (const line of createInterface(createReadStream(String(transcript_path)))) {
      const entry: TranscriptLine | null = line.includes(prompt_id)
        ? (tryParseJson(line) as TranscriptLine | null)
        : null;
      if (entry?.promptId !== prompt_id || entry.type !== 'user') continue;
      const content = entry.message?.content;
      return typeof content === 'string' ? content : content?.flatMap(({ text }) => text ?? []).join('\n');
    }
  } catch {}
  return undefined;
}

export async function hook(dir: string, options: HookOptions): Promise<void> {
  const url = installUrl(options.url);
  const { data: event } = hookEventSchema.safeParse(
    process.stdin.isTTY ? null : tryParseJson(await buffer(process.stdin)),
  );
  if (!event) throw new CommandError('Give this command the event of a Claude Code hook on its input, as JSON.');
  const skill = skillUsedIn(event);
  if (!skill) return;
  for (const folder of [dir, path.resolve(process.env.CLAUDE_PROJECT_DIR ?? '.', '.claude/skills')]) {
    const state = readState(folder);
    if (!state?.skills.has(skill)) continue;
    const { hook_event_name, session_id, tool_name, tool_response, command_name, duration_ms } = event;
    await request(url, '/api/v1/hooks/claude-code', TIMEOUT_MS, {
      ...{ hook_event_name, session_id, tool_name, command_name, duration_ms },
      tool_input: { skill },
      tool_response: { success: isObject(tool_response) ? tool_response.success : undefined },
      // An edited copy is no released version.
      version: copyIn(path.join(folder, skill), skill, state)?.version,
      subject: state.subject,
      user: options.user,
      prompt: options.prompt ? (await promptOf(event))?.slice(0, MAX_PROMPT_CHARS) : undefined,
    });
    return;
  }
}
