import { Masker } from '@/lib/domain/call/mask';
import type { FinishedSpan } from '@/lib/domain/call/span';
import type { Scenario } from '@/lib/domain/scenarios/schema';
import { maskBySchema } from '@/lib/observe/traces';
import { mapValues } from '@/lib/util/collections';
import { Message } from '@/lib/util/message';

const MAX_QUOTED = 500;

/**
 * A reason quotes results, and a skill that really ran may have returned a customer's data. Its sensitive values are
 * masked, as in a trace. Those that the scenario itself holds are no secret.
 */
export function maskReasons(reasons: Message[], scenario: Scenario, spans: FinishedSpan[]): Message[] {
  const sensitive = new Set<string>();
  for (const { definition, input, outcome } of reasons.length ? spans : []) {
    maskBySchema(input, definition?.parameters ?? {}, true, sensitive);
    maskBySchema(outcome.data, definition?.returns ?? {}, true, sensitive);
  }
  const written = JSON.stringify(scenario);
  const masker = new Masker([...sensitive].filter((value) => !written.includes(value)));
  const quote = (text: string): string => (text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text);
  return reasons.map(
    ({ code, params }) =>
      new Message(
        code,
        mapValues(params, (param) => (typeof param === 'string' ? quote(masker.text(param)) : param)),
      ),
  );
}
