// Holds a catalogue's tools to each provider's rules: npx tsx bench/providers.ts FOLDER, where FOLDER has a skills.jsonl.

import { readFileSync } from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { providerFindings } from '@/lib/domain/skill/provider-findings';
import { providerTool, toolList } from '@/lib/domain/skill/provider-tools';
import { TOOL_FORMATS } from '@/lib/domain/skill/providers';
import { toolOf } from '@/lib/domain/skill/tool';
import { brokenRules, brokenSchemaRules } from '@/lib/testing/provider-rules';

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Name the folder that holds skills.jsonl.');
const skills = readFileSync(path.join(folder, 'skills.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => definitionSchema.parse({ ...JSON.parse(line), kind: 'code' }));
const own = skills.map((skill) => toolOf(skill, false).parameters);

const rows = TOOL_FORMATS.map((format) => {
  const began = performance.now();
  const { tools } = toolList({ catalogue: {}, settings: { toolExamples: false } }, skills, format);
  const ms = Math.round(performance.now() - began);
  const broken = brokenRules(format, tools);
  for (const fault of broken) console.error(`${format}: ${fault}`);
  if (broken.length) process.exitCode = 1;
  const converted = skills.map((skill) => providerTool(skill, format, false));
  return {
    format,
    'refused as written': own.filter((schema) => brokenSchemaRules(format, schema).length).length,
    'refused as listed': broken.length,
    rewritten: converted.filter(({ tool }, index) => !isDeepStrictEqual(tool.parameters, own[index])).length,
    'with aliases': converted.filter(({ renamed }) => renamed.size).length,
    'with losses': converted.filter(({ lost }) => lost.length).length,
    'ms for the first list': ms,
  };
});
console.log(
  `${skills.length} skills, of which ${skills.filter((one) => providerFindings(one).length).length} get advice.`,
);
console.table(rows);
