import { SAMPLE_TRACE_PREFIX } from '@/lib/domain/access/actor';
import { removeSampleCalls } from '@/lib/observe/traces';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Database } from '@/lib/platform/db';
import { saveSampleProgress } from '@/lib/platform/install';
import { removeSampleEvents } from '@/lib/platform/sample-events';
import type { Settings } from '@/lib/platform/settings';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { scanSamples, simulateTraffic } from './simulate';
import { SKILL_WEIGHTS } from './story';

export async function sampleProgress({ db }: ActorContext): Promise<{ progress: number | null; skills: string[] }> {
  const { sample } = await db.install.findFirstOrThrow({ select: { sample: true } });
  return { progress: sample, skills: sample === 1 ? Object.keys(SKILL_WEIGHTS) : [] };
}

async function purge(db: Database): Promise<void> {
  await removeSampleCalls(db, SAMPLE_TRACE_PREFIX);
  await removeSampleEvents(db);
  await saveSampleProgress(db, null);
}

/** Starts the sample traffic, unless there is some already. If it fails or is removed midway, nothing is left. */
export async function startSample(
  { db, settings, now }: Pick<ActorContext, 'db' | 'now'> & { settings: Settings },
  onProgress?: (done: number) => void,
): Promise<{ finished: Promise<void> }> {
  const scan = await scanSamples(settings);
  if (!(await saveSampleProgress(db, 0, { sample: null }))) throw new Refusal('conflict', msg('sample.exists'));
  async function advance(done: number): Promise<void> {
    if (!(await saveSampleProgress(db, done, { sample: { not: null } })))
      throw new Refusal('conflict', msg('sample.removed'));
    onProgress?.(done);
  }
  return {
    finished: simulateTraffic(db, settings, scan, now(), advance).catch(async (error) => {
      await purge(db);
      throw error;
    }),
  };
}

export async function removeSample(context: ActorContext): Promise<void> {
  await purge(context.db);
  await change(context, async ({ record }) => record('sample.removed', 'sample'));
}
