// Sends each skill's requests to an independent validator.

import { isDeepStrictEqual } from 'node:util';
import type { ConvertedDocument } from '@/lib/control/sources/openapi/convert';
import type { Definition } from '@/lib/domain/skill/definition';
import type { HttpRemote } from '@/lib/domain/skill/remote';
import { buildHttpRequest } from '@/lib/gateway/runtimes/http/request';
import { checkInput } from '@/lib/gateway/validation/checks';
import type { OpenApiValidator } from '@/lib/testing/openapi-validator';
import type { JsonObject } from '@/lib/util/json';
import { sampleInput } from './sample-input';

export interface Verdict {
  /** `unjudged`: no fitting input was made, or the validator itself failed. `misread`: it read other values than were sent. */
  kind: 'accepted' | 'refused' | 'misread' | 'unjudged';
  detail: string;
}

async function judge(definition: Definition, path: string, isFull: boolean): Promise<Verdict> {
  const remote = definition.remote as HttpRemote;
  const placements = remote.encoding?.placements ?? [];
  // A header or cookie has no escapes that a service must undo.
  const plain = placements.filter((one) => one.in === 'header' || one.in === 'cookie').map(({ from }) => from);
  const checked = checkInput(definition, sampleInput(definition.parameters, isFull, plain));
  if (!checked.valid) return { kind: 'unjudged', detail: `no input: ${checked.faults[0]?.message}` };
  const secrets = Object.fromEntries(definition.secrets.map((name) => [name, 'user:secret']));
  const request = buildHttpRequest(remote, checked.input, secrets);
  const response = await fetch(request.url, { ...request, headers: { ...request.headers, 'x-test-path': path } });
  const { crash = 'no answer', errors, ...read } = await response.json().catch(() => ({}));
  if (!errors) return { kind: 'unjudged', detail: crash };
  // A TypeError is a crash in its reader of multipart bodies.
  if (errors.length) return { kind: errors[0].includes(': TypeError') ? 'unjudged' : 'refused', detail: errors[0] };
  const misread = placements.find(({ from, in: place, name = from }) => {
    const [sent, got] = [checked.input[from], read[place]?.[name]];
    // The validator turns a date into an object, and base64 into bytes.
    const isConverted = /2026-01-31|aGk=/.test(JSON.stringify(sent) ?? '');
    return place in read && place !== 'body' && sent !== undefined && !isConverted && !isDeepStrictEqual(sent, got);
  });
  return misread ? { kind: 'misread', detail: JSON.stringify(misread) } : { kind: 'accepted', detail: '' };
}

/** Two requests for each operation: one with only what is required, and one with every parameter. */
export async function checkRequests(
  validator: OpenApiValidator,
  root: JsonObject,
  operations: ConvertedDocument['operations'],
): Promise<Verdict[]> {
  // The validator would look for each path's own servers.
  const paths = JSON.parse(JSON.stringify(root.paths), (key, value) =>
    key === 'servers' && Array.isArray(value) && value[0]?.url !== undefined ? undefined : value,
  );
  await validator.load({ ...root, paths });
  const verdicts: Verdict[] = [];
  for (const { summary, skill } of operations)
    for (const isFull of skill ? [false, true] : []) {
      const { kind, detail } = await judge(skill?.definition as Definition, summary.path, isFull).catch(
        (error): Verdict => ({ kind: 'unjudged', detail: String(error) }),
      );
      verdicts.push({ kind, detail: `${summary.method} ${summary.path} ${detail}` });
    }
  return verdicts;
}
