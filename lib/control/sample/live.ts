import type { EvalContext } from '@/lib/control/evals';
import { SAMPLE_TRACE_PREFIX } from '@/lib/domain/access/actor';
import { digestOf } from '@/lib/domain/skill/digest';
import type { Gateway } from '@/lib/gateway';
import { insertFeedback } from '@/lib/observe/traces';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { converse, customersOf } from './conversation';
import { sampleProgress } from './lifecycle';
import { scanSamples } from './simulate';

const CONVERSATIONS = 800;

/**
 * Lets sample customers talk to this install's own catalogue, so that a newcomer can watch a rollout being proven. Half of
 * them want `skill`. Only bundled skills are called, and only those that read and still have the bundled code.
 */
export async function sendSampleConversations(
  context: EvalContext & { gateway: Gateway },
  { skill }: { skill: string },
): Promise<{ conversations: number }> {
  const { db, catalogue, gateway, settings, now } = context;
  const { skills: names } = await sampleProgress(context);
  const bundled = new Map((await scanSamples(settings)).skills.map((one) => [one.definition.name, one]));
  const unchanged = names.filter((name) => {
    const [state, original] = [catalogue.skills.get(name), bundled.get(name)];
    const versions = [state?.stable, state?.rollout?.candidate ?? state?.stable];
    return (
      original?.definition.read_only && versions.every((one) => one && digestOf(one).code === digestOf(original).code)
    );
  });
  if (!unchanged.includes(skill)) throw new Refusal('conflict', msg('sample.not_bundled', { name: skill }));

  const callable = (name: string) =>
    unchanged.includes(name) ? catalogue.skills.get(name)?.stable?.definition : undefined;
  const shop = { routing: context, gateway, random: Math.random, callable };
  const nextWish = await customersOf(shop);
  for (let number = 0; number < CONVERSATIONS; number++) {
    const traceId = SAMPLE_TRACE_PREFIX + newId('trc');
    const { report } = await converse(shop, nextWish(number % 2 ? skill : undefined), traceId);
    if (report) await insertFeedback(db, [{ traceId, skill: '', expectSkill: '', ...report, at: now() }]);
  }
  return { conversations: CONVERSATIONS };
}
