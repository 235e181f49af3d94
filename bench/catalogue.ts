// Large catalogues: 4,000 instruction skills, and 140 Python skills that share modules.
// Usage: npx tsx bench/catalogue.ts
import { runCli } from '@/lib/testing/cli';
import { type Files, makeFolder } from '@/lib/testing/files';
import { startServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { begin, percentile, report, timed, treeMegabytes } from './measure';

const numbered = (count: number, filesOf: (name: string) => Files): Files =>
  Object.assign({}, ...Array.from({ length: count }, (_, index) => filesOf(`skill_${index}`)));

async function instructionSkills(): Promise<void> {
  const skillsDir = makeFolder(
    numbered(4000, (name) => ({
      [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: Use for ${name}.\n---\n${`A step of ${name}.\n`.repeat(250)}`,
      [`${name}/references/notes.md`]: `A note on ${name}.\n`.repeat(100),
    })),
  );
  const [validating, { output }] = await timed(() => runCli(['validate', skillsDir, '--json'], {}));
  if (JSON.parse(output).skills.length !== 4000) throw new Error('Some skills did not load.');
  report('4,000 instruction skills: validate', validating, 's');
  const [first, server] = await timed(() => startServer({ skillsDir, console: true }));
  report('  first start', first, 's', { atMost: 60 });
  await server.stop();
  const [second, again] = await timed(() => server.restart());
  report('  second start', second, 's', { atMost: 60 });
  await again.stop();
}

async function pythonSkills(): Promise<void> {
  const shared = {
    'common/__init__.py': '',
    'common/base.py': 'import dataclasses, datetime, decimal, logging, re\nfrom common.prices import PRICES\n',
    'common/prices.py':
      'import json, pathlib\nPRICES = json.loads((pathlib.Path(__file__).parent / "prices.json").read_text())\n',
    'common/prices.json': JSON.stringify(Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`item${n}`, n]))),
  };
  const code = 'from common.base import PRICES\n\ndef run(item):\n    return {"cents": PRICES[item]}\n';
  const skills = { ...shared, ...numbered(140, (name) => skillFiles(name, { parameters: { item: 'string' } }, code)) };
  const server = await startServer({ skills, console: true });
  const firstCalls: number[] = [];
  let peak = 0;
  for (let index = 0; index < 140; index++) {
    const [seconds, answer] = await timed(() => server.execute(`skill_${index}`, { item: 'item7' }));
    if (!answer.ok) throw new Error(answer.error?.message);
    firstCalls.push(seconds * 1000);
    peak = Math.max(peak, treeMegabytes(server.child.pid));
  }
  await server.stop();
  report('140 Python skills called in turn: first call, p50', percentile(firstCalls, 0.5), 'ms');
  report('  first call, p95', percentile(firstCalls, 0.95), 'ms', { atMost: 300 });
  report('  process tree at its largest', peak, 'MB', { atMost: 2048 });
}

await begin('Large catalogues');
await instructionSkills();
await pythonSkills();
