import { isDeepStrictEqual } from 'node:util';
import { withoutCredentials } from '@/lib/domain/skill/credentials';
import type { JsonObject } from '@/lib/util/json';
import type { Message } from '@/lib/util/message';
import { withRestoredMessages, withStoredMessages } from '@/lib/util/stored-messages';
import type { ScanContext } from '../context';
import type { LoadedSkill } from '../formats/loaded-skill';
import type { Reporter } from '../problems';

export type LoadSkill = (report: Reporter) => Promise<LoadedSkill | null>;

/** Loads a skill, or takes it and its warnings from the cache. A skill with an error is always read again. */
export async function loadCached(
  { cache, disk }: ScanContext,
  key: string,
  report: Reporter,
  load: LoadSkill,
): Promise<LoadedSkill | null> {
  let isFresh = false;
  const { skill, name, problems } = await cache.remember(key, async () => {
    isFresh = true;
    const loaded = await load(report);
    const holdsCredential = loaded && !isDeepStrictEqual(loaded.definition, withoutCredentials(loaded.definition));
    if (report.failed || holdsCredential) disk.trace.markIncomplete();
    const problems: JsonObject[] = report.problems.map(withStoredMessages);
    return { skill: loaded && { ...loaded, report: null }, name: report.skill, problems };
  });
  if (!isFresh) {
    report.skill = name;
    for (const stored of problems) {
      const { severity, message, remedy, ...place } = withRestoredMessages(stored) as Reporter['problems'][number];
      report.add(severity, place, message as Message, remedy as Message | null);
    }
  }
  return skill && { ...skill, report };
}
