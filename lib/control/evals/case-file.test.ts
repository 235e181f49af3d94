import path from 'node:path';
import { expect, it } from 'vitest';
import { makeFolder } from '@/lib/testing/files';
import { findCaseFile, readCases } from './case-file';

const CASES = [
  { query: 'where, "exactly"', expect_skill: 'track', expect_params: { id: 1 } },
  { query: '讲个笑话', expect_skill: null },
];
const CSV = 'query,expect_skill,expect_params\n"where, ""exactly""",track,"{""id"": 1}"\n讲个笑话,,\n';

it.each([
  CASES.map((one) => JSON.stringify(one)).join('\r\n\r\n'),
  JSON.stringify({ cases: CASES }, null, 2),
  CSV,
  `\uFEFF${CSV.replaceAll('\n', '\r\n')}`,
  'sep=;\nOur cases;;\n\n"Expected Skill"; Query ;Params;Note\ntrack ;"where, ""exactly""";{"id": 1};x\n;;;\nNone;讲个笑话;;',
  '问题\t期望技能\t参数\rwhere, "exactly"\ttrack\t{"id": 1}\r讲个笑话\t\t',
  `\`\`\`csv\r\n${CSV}\`\`\`\r\n`,
  `\`\`\`json\n${JSON.stringify(CASES, null, 2)}\n\`\`\``,
  '| Query | Skill | Params |\n|:---|---|---|\n| where, "exactly" | track | {"id": 1} |\n| 讲个笑话 | | |',
  'Question;Skill;Params;Query;Expected skill;Expected params\n1;a;{};where, "exactly";track;{"id": 1}\n2;a;{};讲个笑话;;',
  '{"query": "where, \\"exactly\\"", "expect_skill": "track", "expected_params": {"id": 1}}\n{"Query": "讲个笑话", "Skill": null}',
])('file %# gives the same cases', (text) => {
  expect(readCases(text)).toEqual({ cases: CASES, rejected: [] });
});

it.each([
  ['query,expect_skill\n"two\nlines",a\n\n,a\nun,quoted,a\n"open,a\nlast,a', ['two\nlines', 'last'], [5, 6, 7]],
  [
    '{"query":"one","expect_skill":null}\n\n{"query":\n{"query":"no label"}\n{"query":"last","expect_skill":"a"}',
    ['one', 'last'],
    [3, 4],
  ],
  ['query;expect_skill\n#NAME?;a\n1,23457E+17;a\nlost;#N/A\n#1 seller;a', ['#1 seller'], [2, 3, 4]],
])('bad rows in file %# are named by line, and the rest kept', (text, queries, lines) => {
  const { cases, rejected } = readCases(text);
  expect([cases.map(({ query }) => query), rejected.map(({ line }) => line)]).toEqual([queries, lines]);
});

it.each([
  ['expect_params,query,expect_skill\n{"id": 1},where,track', 'where'],
  ['query,expect_skill,expect_params\n{name} is missing,track,{"id": 1}', '{name} is missing'],
  ['{Draft} cases\nquery,expect_skill,expect_params\nwhere,track,{"id": 1}', 'where'],
  ['{"query":"a,query,skill,b","expect_skill":"track","expect_params":{"id":1}}\n\n', 'a,query,skill,b'],
])('a line that starts with a brace does not hide the format of file %#', (text, query) => {
  expect(readCases(text)).toEqual({
    cases: [{ query, expect_skill: 'track', expect_params: { id: 1 } }],
    rejected: [],
  });
});

it('of the rows that share a query, the last is kept and each that disagrees with it is named', () => {
  const rows = ['where,track,', 'joke,,', ' where ,order,"{""id"": 1}"', 'joke,none,', 'where,order,'];
  const { cases, rejected } = readCases(['query,expect_skill,expect_params', ...rows].join('\n'));
  expect({ cases, rejected: JSON.parse(JSON.stringify(rejected)) }).toEqual({
    cases: [
      { query: 'joke', expect_skill: null },
      { query: 'where', expect_skill: 'order' },
    ],
    rejected: [
      { line: 2, message: 'The same query has another skill on line 6, which is used instead.' },
      { line: 4, message: 'The same query has other parameters on line 6, which is used instead.' },
    ],
  });
});

it.each([
  ['query,expect_skill\n\uFFFD\uFFFD,a', 'CSV UTF-8'],
  ['[\n  {"query": "a", "expect_skill": null},\n  {"query": "b", "expect_skill": null}\n', 'The file is not JSON'],
  ['text,label\nhello,a', 'columns query and expect_skill'],
  [`query,expect_skill\n${'a,b\n'.repeat(10_001)}`, 'At most 10000'],
])('file %# is refused with its cause', (text, cause) => {
  expect(() => readCases(text)).toThrow(cause);
});

it("a skills folder's cases are found in any letter case", () => {
  const folder = makeFolder({ 'EVALS.CSV': CSV });
  expect(findCaseFile(folder)).toBe(path.join(folder, 'EVALS.CSV'));
  expect(findCaseFile(path.join(folder, 'missing'))).toBeUndefined();
});
