import { expect, it } from 'vitest';
import { caseFileIn, readCaseFile } from '@/lib/control/evals/case-file';
import { evaluate } from '@/lib/control/evals/score';
import { Router } from '@/lib/gateway/routing/router';
import { skillsOf } from '@/lib/gateway/routing/snapshot';
import { packagePath } from '@/lib/platform/paths';
import { readSettings } from '@/lib/platform/settings';
import { runCli } from '@/lib/testing/cli';
import { scanSamples } from './simulate';
import { TOPICS } from './story';

const settings = { ...readSettings(), embeddings: null };
const router = new Router(settings);
const skills = skillsOf((await scanSamples(settings)).skills);
const decide = async (query) => (await router.route(() => skills, { query, top_k: 1 })).decision;

it('with no model, the bundled skills route their cases well, and no case is a trigger', async () => {
  const result = await evaluate(router, skills, readCaseFile(caseFileIn(packagePath('skills'))).cases);
  expect(result).toMatchObject({ cases: 280, trigger_copies: 0, skipped: 0 });
  expect(result.hit_at_1).toBeGreaterThanOrEqual(0.85);
  expect(result.false_trigger_rate).toBeLessThanOrEqual(0.1);
});

it.each([
  ['I want to return my order', 'create_return_order'],
  ['start a return', 'create_return_order'],
  ['我想退货', 'create_return_order'],
  ['Can I still return order ORD202601010004?', 'check_return_policy'],
  ['withdraw my return', 'cancel_return_order'],
  ['取消退货', 'cancel_return_order'],
])('%j goes to %s', async (query, skill) => {
  expect(await decide(query)).toBe(skill);
});

it("the sample's topics are really missed, so that a newcomer has something to fix", async () => {
  for (const { wanted, queries } of TOPICS)
    for (const query of queries) expect([query, (await decide(query)) === wanted]).toEqual([query, wanted === null]);
});

it('`skillops eval skills` passes, with its scenarios', async () => {
  const limits = ['--min-hit-1', '0.85', '--max-false-triggers', '10%'];
  const { code, output } = await runCli(['eval', packagePath('skills'), '--json', ...limits], {});
  expect([code, JSON.parse(output).scenarios.results.map(({ status }) => status)]).toEqual([
    0,
    Array(14).fill('passed'),
  ]);
});
