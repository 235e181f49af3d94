// What a restart, a rescan and an approval cost among 5,000 unchanged skills, beside what they cost among 50.
// Usage: npx tsx bench/growth.ts [SKILLS] [typescript|python|class|instructions]
import { type Files, makeFolder, writeFiles } from '@/lib/testing/files';
import { startServer, type TestServer } from '@/lib/testing/server';
import { begin, percentile, report, timed } from './measure';

const FEW = 50;
const ROUNDS = 3;
const page = (name: string, edition: number) =>
  `---\ndescription: Looks up the ${name} record, edition ${edition}.\nparameters:\n  ${name}_id: string\n---\nBody.\n`;

/** The files of one skill of each kind. `edition` changes its description. */
const KINDS: Record<string, (name: string, edition: number) => Files> = {
  typescript: (name, edition) => ({
    [`${name}/SKILL.md`]: page(name, edition),
    [`${name}/handler.ts`]: `export default () => '${name}';\n`,
  }),
  python: (name, edition) => ({
    [`${name}/SKILL.md`]: page(name, edition),
    [`${name}/handler.py`]: `def run(params): return '${name}'\n`,
  }),
  class: (name, edition) => ({
    [`${name}.py`]: `class Skill:\n    description = 'Looks up ${name}, edition ${edition}.'\n    def execute(self): return 1\n`,
  }),
  instructions: (name, edition) => ({ [`${name}/SKILL.md`]: page(name, edition) }),
};

const [many = '5000', kind = 'typescript'] = process.argv.slice(2);
const filesOf = KINDS[kind];
if (!filesOf || !(Number(many) > 0)) throw new Error(`Usage: growth.ts [SKILLS] [${Object.keys(KINDS).join('|')}]`);

async function ask(server: TestServer, method: string, path: string, body?: object) {
  const answer = await server.api(method, path, body);
  if (answer.status !== 200) throw new Error(`${path}: ${answer.status} ${answer.body.detail}`);
  return answer.body;
}

async function measure(count: number, skill: (name: string, edition: number) => Files) {
  const names = Array.from({ length: count }, (_, index) => `item${index}`);
  const skillsDir = `${makeFolder()}/skills`;
  for (const name of names) writeFiles(skillsDir, skill(name, 0));
  const listed = names.map((name) => `- { name: ${name}, module: ${name}, class_name: Skill }\n`);
  if (kind === 'class') writeFiles(skillsDir, { 'skills.yaml': listed.join('') });
  let [first, server] = await timed(() => startServer({ skillsDir }));
  const seconds = { restart: [] as number[], rescan: [] as number[], propose: [] as number[], approve: [] as number[] };
  for (let round = 1; round <= ROUNDS; round++) {
    await server.stop();
    const [restart, restarted] = await timed(() => server.restart());
    server = restarted;
    if (!server.output().includes(`Skills loaded: ${count}.`)) throw new Error(server.output());
    const [rescan, unchanged] = await timed(() => ask(server, 'POST', '/sync'));
    writeFiles(skillsDir, skill(`item${round}`, round));
    const [propose, { reviews }] = await timed(() => ask(server, 'POST', '/sync'));
    if (unchanged.reviews.length !== 0 || reviews.length !== 1) throw new Error('One edit must open one review.');
    const [approve] = await timed(async () => {
      await ask(server, 'GET', `/reviews/${reviews[0].id}`);
      await ask(server, 'POST', `/reviews/${reviews[0].id}/approve`, {});
    });
    for (const [row, value] of Object.entries({ restart, rescan, propose, approve }))
      seconds[row as keyof typeof seconds].push(value);
  }
  await server.stop();
  return (row: keyof typeof seconds | 'first') => (row === 'first' ? first : percentile(seconds[row], 0.5));
}

await begin(`Growth: ${FEW} and ${many} skills of the kind ${kind}, median of ${ROUNDS}`, false);
const [small, large] = [await measure(FEW, filesOf), await measure(Number(many), filesOf)];
for (const [row, label, target] of [
  ['first', 'First start, with no cache', undefined],
  ['restart', 'Restart, nothing changed', { atMost: 3 }],
  ['rescan', 'Rescan, nothing changed', undefined],
  ['propose', 'Rescan that finds one edit', undefined],
  ['approve', 'Opening and approving its review', { atMost: 3 }],
] as const) {
  report(`${label}: ${FEW}`, small(row), 's');
  report(`${label}: ${many}`, large(row), 's');
  report(`${label}: ratio`, large(row) / small(row), 'times', target);
}
