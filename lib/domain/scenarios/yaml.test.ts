import { expect, it } from 'vitest';
import { parseScenarios, yamlOf } from './yaml';

const good = (name) => `- name: ${name}\n  skill: greet\n  expect: { ok: true }\n`;

it.each([
  ['- name: B\n  skill: greet\n  expcet: {}\n', 6, 'expcet'],
  ['- name: B\n  skill: greet\n  expect:\n    call: []\n', 7, 'call'],
  ['- name: B\n  skill: greet\n  expect: {}\n  mocks:\n    one:\n      - result: 1\n      - reslut: 2\n', 10, 'reslut'],
  ['- name: B\n  skill: greet\n  expect: {}\n  mocks: { one: {} }\n', 7, 'either result or error'],
  ['- name: B\n  expect: {}\n', 4, 'a skill or a query'],
  ['- name: B\n  skill: greet\n  expect: { ok: true, error: X }\n', 6, 'both'],
  ['- name: B\n  skill: greet\n  expect: {}\n  real: [a]\n  mocks: { a: { result: 1 } }\n', 4, 'both real and mocks'],
  ['- name: B\n  skill: greet\n  skill: other\n  expect: {}\n', 6, 'unique'],
  ['- name: B\n  skill: greet\n  expect: { ok: true\n', 6, 'not valid YAML'],
  ['- name: "B\n', 4, 'not valid YAML'],
  ['- name: B\n  input: *missing\n', 4, 'not valid YAML'],
  ['- name: B\n\tskill: greet\n', 5, 'a tab'],
  ['- just words\n', 4, 'cannot be used'],
])('%j is named by its line, and its neighbours are read', (bad, line, words) => {
  const { scenarios, faults } = parseScenarios(good('A') + bad + good('C'));
  expect(faults.map((fault) => [fault.line, String(fault.message)])).toEqual([[line, expect.stringContaining(words)]]);
  expect(scenarios.map(({ line, scenario }) => [scenario.name, line])).toEqual([
    ['A', 1],
    ['C', 3 + bad.split('\n').length],
  ]);
});

it('a file must be a list, and may be empty', () => {
  expect(parseScenarios('name: A\n').faults).toMatchObject([{ line: 1 }]);
  expect(parseScenarios('# None yet.\n')).toEqual({ scenarios: [], faults: [] });
});

it('values stay as they were written, through anchors and back to YAML', () => {
  const text = `- name: A
  input: &input { version: 2, id: 007, long: 12345678901234567891, day: 2026-01-02, text: "no" }
  expect: {}
- { name: B, input: { <<: *input }, expect: { data: null } }`;
  const [first, second] = parseScenarios(text, 'greet').scenarios.map(({ scenario }) => scenario);
  const input = { version: 2, id: '007', long: '12345678901234567891', day: '2026-01-02', text: 'no' };
  expect([first.input, second]).toEqual([input, { name: 'B', skill: 'greet', input, expect: { data: null } }]);
  expect(parseScenarios(yamlOf(second)).scenarios[0].scenario).toEqual(second);
});
