import type { SkillVersion } from '@/lib/domain/skill/version';
import { mapValues } from '@/lib/util/collections';
import { handlerRuntime } from './handler';
import type { RunFailure } from './handler-protocol';
import type { Runtime, Runtimes } from './runtime';

/** Gives the runtime that answers in place of a skill's own, or null to let the skill run. */
export type StandIn = (skill: SkillVersion) => Runtime | null;

export const withStandIns = (runtimes: Runtimes, standIn: StandIn): Runtimes =>
  mapValues<Runtime, Runtime>(runtimes, (own) => ({
    run: (call) => (standIn(call.skill) ?? own).run(call),
    fallback: async (call) => (await (standIn(call.skill) ?? own).fallback?.(call)) ?? null,
  })) as Runtimes;

/** Answers as a handler would, so that its failures are retried, undone or fall back as real ones are. */
export function mockRuntime(answer: () => { ok: true; data: unknown } | { ok: false; failure: RunFailure }): Runtime {
  const { run } = handlerRuntime(async () => ({ ...answer(), printed: '', warnings: [] }), []);
  return { run };
}
