import { inspect } from 'node:util';
import { pino } from 'pino';
import { outputMasker } from './secrets';
import { LOG_LEVELS } from './settings';
import { inSourceLines } from './source-lines';

/** A person at a terminal reads one plain line. Anything else gets JSON. */
function write(json: string): void {
  if (!process.stderr.isTTY) return void console.error(json.trimEnd());
  const { time, level, msg, ...fields } = JSON.parse(json);
  const named = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  console.error([time, level, msg, ...named].join(' '));
}

/** The server's log. Add `trace_id` to the fields of a line that is about one call. Secrets are masked in both. */
export const log = pino(
  {
    level: LOG_LEVELS.find((level) => level === process.env.SKILLOPS_LOG_LEVEL?.trim()) ?? 'info',
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
    hooks: {
      logMethod(args, method) {
        method.apply(this, outputMasker().hide(args));
      },
    },
  },
  { write },
);

/** Logs an error that nothing expected, with its stack. */
export function logError(error: unknown, fields: { trace_id?: string } = {}): void {
  log.error(fields, inSourceLines(inspect(error, { maxStringLength: null })));
}

/** The last line of an error, which is where Prisma puts the cause. */
export function causeOf(error: unknown): string {
  const first = error instanceof AggregateError ? error.errors[0] : error;
  const message = outputMasker().hide(first instanceof Error ? first.message : String(first));
  const line = message.trim().split('\n').at(-1) ?? '';
  return /^Raw query failed\. .*Message: `(.*)`$/.exec(line)?.[1] ?? line;
}
