import { mkdtemp, rm } from 'node:fs/promises';
import path from 'node:path';
import type { DateTime } from 'luxon';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { formatProblem, type Scan, scanSkills } from '@/lib/control/sources/folder';
import { SAMPLE_TRACE_PREFIX } from '@/lib/domain/access/actor';
import type { ReadBlobs } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import type { SkillState, SkillVersion } from '@/lib/domain/skill/version';
import { Gateway } from '@/lib/gateway';
import { type RouteParts, Router, type SkillMap, skillsOf } from '@/lib/gateway/routing';
import { RunnerPool } from '@/lib/gateway/runtimes/process';
import { insertFeedback, SpanSerializer, storeSpans } from '@/lib/observe/traces';
import type { Database } from '@/lib/platform/db';
import { packagePath } from '@/lib/platform/paths';
import { addSampleEvent } from '@/lib/platform/sample-events';
import type { Settings } from '@/lib/platform/settings';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { addMs, DAY_MS } from '@/lib/util/time';
import { weekAfter, weekAt } from '@/lib/util/weeks';
import { CALLER, converse, customersOf } from './conversation';
import { BAD_RELEASES, FIXED_TOPIC, SKILL_WEIGHTS } from './story';
import { StoryFix } from './story-fix';

const DAYS = 21;
const CONVERSATIONS_A_DAY = 350;

export async function scanSamples(settings: Settings): Promise<Scan> {
  const scan = await scanSkills(packagePath('skills'), settings);
  if (Object.keys(SKILL_WEIGHTS).every((name) => skillsOf(scan.skills).has(name))) return scan;
  throw new Refusal('conflict', msg('sample.needs_skills', { problem: scan.problems.map(formatProblem)[0] ?? '' }));
}

interface StoryEvent {
  at: Date;
  happen(at: Date): Promise<void>;
}

/** The fix, the bad releases and their rollbacks, in order of time. */
function storyEvents(db: Database, skills: SkillMap, fix: StoryFix, lastWeek: DateTime): StoryEvent[] {
  const serve = (action: string, state: SkillState, version: SkillVersion) => async (at: Date) => {
    const versions = { before: { version: state.stable?.version }, after: { version: version.version } };
    await addSampleEvent(db, { at, action, target: state.name, ...versions });
    state.stable = version;
  };
  return [
    { after: FIXED_TOPIC.from, happen: (at: Date) => fix.start(at) },
    { after: FIXED_TOPIC.to, happen: (at: Date) => fix.release(at) },
    ...BAD_RELEASES.flatMap(({ skill, change, from, to }) => {
      const state = skills.get(skill) as SkillState;
      const stable = state.stable as SkillVersion;
      const bad = {
        ...contentOf({ ...stable.definition, ...change(stable.definition) }, stable.files),
        version: '1.1.0-sample',
      };
      return [
        { after: from, happen: serve('skill.released', state, bad) },
        { after: to, happen: serve('skill.rolled_back', state, stable) },
      ];
    }),
  ]
    .map(({ after, happen }) => ({ at: lastWeek.plus(after).toJSDate(), happen }))
    .sort((a, b) => a.at.getTime() - b.at.getTime());
}

/** Runs the bundled skills for real, in a shop and a catalogue of their own, on a clock set back three weeks. */
export async function simulateTraffic(
  db: Database,
  given: Settings,
  scan: Scan,
  now: Date,
  onDay: (done: number) => Promise<unknown>,
): Promise<void> {
  const settings = { ...given, embeddings: null };
  const skills = skillsOf(scan.skills);
  const generator = xoroshiro128plus(1);
  const random = (): number => uniformFloat64(generator);

  let offset = 0;
  const clock = (): Date => new Date(Date.now() + offset);
  const lines: string[] = [];
  const rows = new SpanSerializer([]);
  const keep = (text: string): void => void lines.push(...text.trimEnd().split('\n'));
  const readBlobs: ReadBlobs = async () => scan.blobs;
  const skillDataDir = await mkdtemp(path.join(settings.dataDir, 'sample-'));
  const pool = new RunnerPool({ ...settings, skillDataDir, readBlobs });
  const gateway = new Gateway({
    skillEnv: [],
    skills: () => skills,
    pool,
    readBlobs,
    now: clock,
    recorder: { hasRoom: () => true, record: (call) => keep(rows.linesOf(call)) },
  });
  const router = new Router(settings);
  const routing: RouteParts = {
    router,
    settings,
    now: clock,
    catalogue: { skills },
    callLog: { recordRouting: (one) => keep(rows.lineOfRouting(one)) },
  };
  const callable = (name: string) => (name in SKILL_WEIGHTS ? skills.get(name)?.stable?.definition : undefined);
  const shop = { routing, gateway, random, callable };
  const fix = new StoryFix(db, router, skills);
  const events = storyEvents(db, skills, fix, weekAfter(weekAt(now, settings.timezone), -1).start);

  try {
    const nextWish = await customersOf(shop);
    // A first call starts a process, which would be the tallest point of the latency chart.
    for (const [name, { stable }] of skills)
      if (name in SKILL_WEIGHTS) await gateway.execute({ skill: name, input: stable?.definition.example }, CALLER);
    lines.length = 0;
    for (let day = 0; day < DAYS; day++) {
      // Busier toward the middle of each day of the story.
      const times = Array.from(
        { length: CONVERSATIONS_A_DAY },
        () => day + (random() < 0.5 ? random() : (random() + random()) / 2),
      ).sort((a, b) => a - b);
      const feedback = [];
      for (const [number, time] of times.entries()) {
        const at = addMs(now, (time - DAYS) * DAY_MS);
        for (const event of events.splice(0, events.findLastIndex((one) => one.at <= at) + 1))
          await event.happen(event.at);
        offset = at.getTime() - Date.now();
        const traceId = `${SAMPLE_TRACE_PREFIX}${day + 1}-${number + 1}`;
        const conversation = await converse(shop, nextWish(), traceId);
        await fix.observe(conversation, traceId, clock());
        if (conversation.report)
          feedback.push({ traceId, skill: '', expectSkill: '', ...conversation.report, at: clock() });
      }
      await storeSpans(db, lines.splice(0));
      await insertFeedback(db, feedback);
      await onDay((day + 1) / DAYS);
    }
  } finally {
    await Promise.all([pool.close(), router.close()]);
    await rm(skillDataDir, { recursive: true, force: true });
  }
}
