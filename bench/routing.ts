import MiniSearch from 'minisearch';
import { explainCandidates } from '@/lib/gateway/routing/route';
import { Router } from '@/lib/gateway/routing/router';
import { indexedSkillOf } from '@/lib/gateway/routing/snapshot';
import { readSettings } from '@/lib/platform/settings';
import { prepare } from '../bin/prepare.js';
import { percentile, report, timed } from './measure';
import { loadSet, otherQueries, share } from './routing-data';

/** Recall at 1 and at 5, in per cent. */
const TARGETS = {
  lexical: { toole: [45, 66], bfcl: [80, 93], clinc: [80, 94], banking: [77, 93], zh: [61, 85] },
  hybrid: { toole: [57, 80], bfcl: [85, 96], clinc: [90, 98], banking: [83, 96], zh: [68, 89] },
};

async function accuracy(router: Router, method: keyof typeof TARGETS): Promise<string> {
  const cells: string[] = [];
  for (const [set, targets] of Object.entries(TARGETS[method])) {
    const { skills, cases } = loadSet(set, otherQueries);
    const { rankings, degraded } = await router.rankAll(
      [skills],
      cases.map(({ query }) => ({ query, top_k: 5 })),
    );
    if (degraded) throw new Error(String(degraded));
    const results = (rankings[0] ?? []).map(({ candidates, decision }, index) => ({
      names: candidates.map(({ skill }) => skill.definition.name),
      decision,
      expected: cases[index]?.expect_skill,
    }));
    const inScope = results.filter(({ expected }) => expected);
    const recalls = [1, 5].map((k, index) => {
      const recall = share(inScope.map(({ names, expected }) => names.slice(0, k).includes(expected ?? '')));
      report(`${method}, ${set}: recall@${k}`, recall, '%', { atLeast: targets[index] ?? 0 });
      return recall.toFixed(1);
    });
    cells.push(recalls.join(' / '));
    const target = (atLeast: number) => (method === 'hybrid' && set === 'clinc' ? { atLeast } : undefined);
    report(
      `${method}, ${set}: right decision`,
      share(inScope.map(({ decision, expected }) => decision === expected)),
      '%',
      target(85),
    );
    const rest = results.filter(({ expected }) => !expected).map(({ decision }) => decision === null);
    if (rest.length) report(`${method}, ${set}: null when none fits`, share(rest), '%', target(80));
  }
  return `| ${method === 'lexical' ? 'no model' : 'embeddings'} | ${cells.join(' | ')} |`;
}

async function speed(router: Router): Promise<void> {
  const { skills, cases } = loadSet('large', otherQueries);
  report(`Indexing ${skills.size} skills`, (await timed(() => router.rankAll([skills], [])))[0], 's');
  // As a server does. Otherwise each query would first look for changes in every skill.
  await router.reindex(skills);
  const rival = new MiniSearch({ fields: ['name', 'description', 'parameters'] });
  rival.addAll(
    [...skills.values()].map(({ name, stable }) => ({
      id: name,
      ...(stable && indexedSkillOf(stable.definition).profile),
    })),
  );
  const times: [number[], number[]] = [[], []];
  for (const { query } of cases) {
    times[0].push(1000 * (await timed(async () => rival.search(query).slice(0, 5)))[0]);
    times[1].push(
      1000 *
        (
          await timed(async () => {
            const { candidates, terms } = await router.route(() => skills, { query, top_k: 5 });
            return explainCandidates(query, candidates, terms);
          })
        )[0],
    );
  }
  for (const part of [0.5, 0.95]) {
    const atMost = Number(percentile(times[0], part).toFixed(2));
    report(`A query, p${part * 100}, against MiniSearch`, percentile(times[1], part), 'ms', { atMost });
  }
}

// The routing thread runs from the bundle.
await prepare({ withConsole: false });
const settings = readSettings();
const plain = new Router({ ...settings, embeddings: null });
const table = [`| recall@1 / @5 | ${Object.keys(TARGETS.lexical).join(' | ')} |`, await accuracy(plain, 'lexical')];
await speed(plain);
if (settings.embeddings) {
  const router = new Router(settings);
  table.push(await accuracy(router, 'hybrid').finally(() => router.close()));
}
console.log(
  `\n${table.join('\n')}${settings.embeddings ? '' : '\n\nSet SKILLOPS_EMBEDDINGS=local for the second row.'}`,
);
