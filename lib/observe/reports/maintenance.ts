import { isOffered } from '@/lib/domain/skill/resolve';
import type { Catalogue } from '@/lib/gateway';
import type { Database } from '@/lib/platform/db';
import type { WeeklyReport } from './schema';
import { countsByOtherSkill, type StatsBySkill } from './week-stats';

const SEQUENCE = { leastTraces: 20, shown: 5, withinLonger: 0.8 };

/** Suggestions for maintenance: unused skills, skills without eval cases, and frequent sequences of calls. */
export async function maintenanceSuggestions(
  db: Database,
  catalogue: Catalogue,
  { skills }: StatsBySkill,
  isIncluded: (skill: string) => boolean,
): Promise<Pick<WeeklyReport, 'unused' | 'offered_never_called' | 'without_cases' | 'sequences'>> {
  const onOffer = [...catalogue.skills.values()]
    .filter((state) => isOffered(state) && isIncluded(state.name))
    .map(({ name }) => name);
  const uncalled = onOffer
    .filter((name) => !skills.get(name)?.health.calls && !skills.get(name)?.health.refused)
    .map((skill) => ({ skill, offers: skills.get(skill)?.counts.offered ?? 0 }));
  const tested = new Set((await db.evalCase.groupBy({ by: ['expectSkill'] })).map(({ expectSkill }) => expectSkill));
  const frequent = [...skills]
    .flatMap(([first, stats]) =>
      Object.entries(countsByOtherSkill(stats, 'sequence')).map(([rest, count]) => ({
        path: `\n${first}\n${rest}\n`,
        count,
      })),
    )
    .filter(({ count }) => count >= SEQUENCE.leastTraces);
  const isPartOfLonger = ({ path, count }: (typeof frequent)[number]): boolean =>
    frequent.some(
      (other) => other.path !== path && other.path.includes(path) && other.count >= SEQUENCE.withinLonger * count,
    );
  return {
    unused: uncalled.filter(({ offers }) => !offers).map(({ skill }) => skill),
    offered_never_called: uncalled.filter(({ offers }) => offers).sort((a, b) => b.offers - a.offers),
    without_cases: onOffer.filter((name) => !tested.has(name)),
    sequences: frequent
      .filter((one) => !isPartOfLonger(one))
      .sort((a, b) => b.count - a.count)
      .slice(0, SEQUENCE.shown)
      .map(({ path, count }) => ({ skills: path.trim().split('\n'), count })),
  };
}
