import { readFileSync } from 'node:fs';
import path from 'node:path';
import { startServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { begin, report, timed } from './measure';

const [SKILLS, QUERIES] = [200, 2000];
const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Name the folder that holds SET/skills.jsonl and SET/dev.jsonl for clinc and banking.');
const rows = (file: string) =>
  ['banking', 'clinc'].flatMap((set) =>
    readFileSync(path.join(folder, set, file), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  );

await begin(`The impact of one edit: ${QUERIES} queries over ${SKILLS} skills with ten triggers each, and no model`);
const skills = [...new Map(rows('skills.jsonl').map((skill) => [skill.name, skill])).values()].slice(0, SKILLS);
const server = await startServer({
  skills: Object.assign({}, ...skills.map((skill) => skillFiles(skill.name, skill))),
});
await server.api('POST', '/evals/cases', { cases: rows('dev.jsonl').slice(0, QUERIES) });
for (const label of ['The first preview', 'A later one']) {
  const draft = { name: skills[0].name, changes: { description: `${label} is about any card, transfer or payment.` } };
  const [seconds, { body }] = await timed(() => server.api('POST', '/preview/impact', draft));
  report(`${label} (${body.cases} cases)`, seconds, 's', { atMost: 2 });
}
await server.stop();
