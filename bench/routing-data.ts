import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import type { EvalCase } from '@/lib/domain/evals/schema';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { type SkillMap, skillsOf } from '@/lib/gateway/routing/snapshot';

const { positionals, values } = parseArgs({ allowPositionals: true, options: { queries: { type: 'string' } } });
const [folder = ''] = positionals;
if (!folder) throw new Error('Name the folder that holds SET/skills.jsonl and SET/dev.jsonl for each set.');

/** A file beside `dev.jsonl` to measure on in its place. */
export const otherQueries = values.queries;

export function loadSet(set: string, queries = 'dev.jsonl'): { skills: SkillMap; cases: EvalCase[] } {
  const rows = (file: string) =>
    readFileSync(path.join(folder, set, file), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const contents = rows('skills.jsonl').map((skill) =>
    contentOf(definitionSchema.parse({ ...skill, kind: 'code' }), {}),
  );
  return { skills: skillsOf(contents), cases: rows(queries) };
}

export const share = (hits: boolean[]): number => (100 * hits.filter(Boolean).length) / hits.length;
