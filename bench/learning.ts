import { chooseExamples, withExamples } from '@/lib/control/learning/examples';
import { usableLabels } from '@/lib/control/learning/labels';
import type { EvalCase } from '@/lib/domain/evals/schema';
import { sha256 } from '@/lib/domain/skill/digest';
import { withLearnt } from '@/lib/domain/skill/learnt';
import { queryKey } from '@/lib/gateway/routing/query-key';
import { explainCandidates } from '@/lib/gateway/routing/route';
import { Router } from '@/lib/gateway/routing/router';
import { type SkillMap, withDefinitions } from '@/lib/gateway/routing/snapshot';
import { readSettings } from '@/lib/platform/settings';
import { groupBy } from '@/lib/util/collections';
import { prepare } from '../bin/prepare.js';
import { percentile, report, timed } from './measure';
import { loadSet, otherQueries, share } from './routing-data';

/** Recall at 1 and at 5 in per cent, on other queries after all of `dev.jsonl` is learnt. */
const TARGETS: Record<'lexical' | 'hybrid', Record<string, number[]>> = {
  lexical: { toole: [66, 85], bfcl: [89, 97], clinc: [88, 97], banking: [84, 97], zh: [75, 94] },
  hybrid: { toole: [75], bfcl: [92], clinc: [94], banking: [89], zh: [80] },
};

const settings = readSettings();
const method = settings.embeddings ? 'hybrid' : 'lexical';
const FOLDS = settings.embeddings ? 5 : 10;
// The routing thread runs from the bundle.
await prepare({ withConsole: false });
const router = new Router(settings);

/** Each makes a catalogue from the skills and the cases. */
const METHODS = {
  'Appended as triggers': async (skills: SkillMap, cases: EvalCase[]) => {
    const bySkill = groupBy(cases, ({ expect_skill }) => expect_skill);
    return withDefinitions(skills, (one) => ({
      ...one,
      triggers: [...one.triggers, ...(bySkill.get(one.name) ?? []).map(({ query }) => query)],
    }));
  },
  Learnt: async (skills: SkillMap, cases: EvalCase[]) => {
    const labels = cases.map(({ query, expect_skill }) => ({ query, expected: expect_skill, wrongChoice: null }));
    return withExamples(skills, await chooseExamples(router, skills, usableLabels(skills, labels).usable));
  },
};

/** The cases to learn from and to measure on. Without other queries, each fold is measured once and learnt from otherwise. */
function splitsOf(set: string, cases: EvalCase[]): [taught: EvalCase[], measured: EvalCase[]][] {
  if (otherQueries) return [[cases, loadSet(set, otherQueries).cases]];
  const folds = [
    ...groupBy(cases, ({ query }) => Number.parseInt(sha256(queryKey(query)).slice(-8), 16) % FOLDS).values(),
  ];
  return folds.map((fold) => [folds.filter((other) => other !== fold).flat(), fold]);
}

async function recalls(set: string, teach: (typeof METHODS)['Learnt']): Promise<number[]> {
  const { skills, cases } = loadSet(set);
  const places: number[] = [];
  for (const [taught, measured] of splitsOf(set, cases)) {
    const inScope = measured.filter(({ expect_skill }) => expect_skill);
    const requests = inScope.map(({ query }) => ({ query, top_k: 5 }));
    const { rankings, degraded } = await router.rankAll([await teach(skills, taught)], requests);
    if (degraded) throw new Error(String(degraded));
    for (const [at, { candidates }] of (rankings[0] ?? []).entries())
      places.push(candidates.findIndex(({ skill }) => skill.definition.name === inScope[at]?.expect_skill));
  }
  return [share(places.map((place) => place === 0)), share(places.map((place) => place >= 0))];
}

/** Times half of the queries on the large catalogue: with nothing learnt, with the other half, and with many examples. */
async function speed(): Promise<void> {
  const { skills, cases } = loadSet('large');
  const [taught = [], asked = []] = groupBy(cases, (one) => cases.indexOf(one) % 2).values();
  const others = Object.keys(TARGETS.lexical).flatMap((set) => loadSet(set).cases.map(({ query }) => query));
  let next = 0;
  const catalogues = {
    'nothing learnt': skills,
    [`${taught.length} cases learnt`]: await METHODS.Learnt(skills, taught),
    'three examples a skill': withDefinitions(skills, (one) =>
      withLearnt(one, { routing_examples: [1, 2, 3].map(() => others[next++ % others.length] ?? '') }),
    ),
  };
  let plain: number | undefined;
  for (const [label, catalogue] of Object.entries(catalogues)) {
    const serving = new Router({ ...settings, embeddings: null });
    report(`Indexing ${skills.size} skills, ${label}`, (await timed(() => serving.rankAll([catalogue], [])))[0], 's');
    await serving.reindex(catalogue);
    const times: number[] = [];
    for (const { query } of [...taught, ...asked]) {
      const ask = async () =>
        explainCandidates(query, (await serving.route(() => catalogue, { query, top_k: 5 })).candidates);
      times.push(1000 * (await timed(ask))[0]);
    }
    const median = percentile(times.slice(taught.length), 0.5);
    report(`A query, p50, ${label}`, median, 'ms', plain ? { atMost: Number((2 * plain).toFixed(2)) } : undefined);
    plain ??= median;
  }
}

const table = [`| recall@1 / @5, ${method} | ${Object.keys(TARGETS[method]).join(' | ')} |`];
for (const [label, teach] of Object.entries(METHODS)) {
  const cells: string[] = [];
  for (const [set, targets] of Object.entries(TARGETS[method])) {
    const found = await recalls(set, teach);
    cells.push(found.map((recall) => recall.toFixed(1)).join(' / '));
    if (label === 'Learnt')
      for (const [at, atLeast] of targets.entries())
        report(`${set}: recall@${[1, 5][at]}`, found[at] ?? 0, '%', { atLeast });
  }
  table.push(`| ${label} | ${cells.join(' | ')} |`);
}
await router.close();
if (method === 'lexical') await speed();
console.log(`\n${table.join('\n')}`);
