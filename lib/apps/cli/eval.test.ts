import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { DECLINED, HOTEL } from '@/lib/testing/scenario-skills';
import { skillFiles } from '@/lib/testing/skills';

const PASSING = `${DECLINED}
- name: A request sent twice books once
  skill: book_stay
  input: { nights: "2" }
  mocks: &all { hold_room: [{ result: { room: 1 } }, { result: { room: 2 } }], charge_card: { result: {} }, send_receipt: { result: {} } }
  repeat: 2
  idempotency_key: once
  expect: { replayed: true, data: { room: 1 }, calls: [check_guest, hold_room, charge_card, send_receipt] }
- { name: Without a key it books twice, skill: book_stay, input: { nights: 2 }, mocks: *all, repeat: 2, expect: { data: { room: 2 } } }
- { name: Routing starts it, query: book a hotel stay, input: { nights: 2 }, mocks: *all, expect: { data: { room: 1 } } }
- { name: Nothing fits, query: zebra, expect: { error: SKILL_NOT_FOUND } }
- { name: A rule reads the user, skill: book_stay, user: mallory, input: { nights: 2 }, expect: { error: RULE_DENIED, calls: [check_guest] } }
- { name: Input is validated, skill: book_stay, expect: { error: INVALID_PARAMS, calls: [] } }
- { name: A write that times out is unknown, skill: hold_room, mocks: { hold_room: { error: { code: EXTERNAL_TIMEOUT } } }, expect: { error: OUTCOME_UNKNOWN } }
- { name: A read is retried, skill: get_price, mocks: { get_price: [{ error: { code: EXTERNAL_TIMEOUT } }, { result: 5 }] }, expect: { data: 5, calls: [] } }
- name: A read falls back
  skill: get_price
  mocks: { get_price: { error: { code: NETWORK_UNAVAILABLE } }, list_price: { result: 7 } }
  expect: { data: 7, fallback: true, calls: [list_price] }
`;
const IN_ITS_FOLDER = `- { name: A real write, real: [hold_room], expect: { data: { room: 1 } } }
- { name: The next one starts with no data, real: [hold_room], expect: { data: { room: 1 } } }`;

const FAILING = `- { name: An unmocked write, skill: book_stay, input: { nights: 2 }, mocks: { check_guest: { result: { welcome: true } } }, expect: { ok: false } }
- { name: Other <data> & more, skill: get_price, mocks: { get_price: { result: { a: [1] } } }, expect: { data: { a: [2] } } }
- { name: A stale mock, skill: hold_room, mocks: { hold_room: { result: { room: twelve } } }, expect: {} }
- { name: A misspelt mock, skill: get_price, mocks: { get_prise: { result: 1 } }, expect: {} }
- { name: Another choice, skill: get_price, query: book a hotel stay, expect: {} }
- { name: A misspelt key, skill: get_price, mock: {}, expect: {} }
${DECLINED}${DECLINED}`;

const PRIVATE = {
  ...skillFiles(
    'get_guest',
    { read_only: true, returns: { phone: { type: 'string', sensitive: true } } },
    `export default () => ({ phone: '555-0100' });`,
  ),
  'get_guest/scenarios.yaml': '- { name: A real read, expect: { data: { phone: none } } }',
};

it('scenarios run through the whole pipeline, with no cases, and leave no data', async () => {
  const [folder, dataDir] = [
    makeFolder({ ...HOTEL, 'scenarios.yaml': PASSING, 'hold_room/scenarios.yaml': IN_ITS_FOLDER }),
    makeFolder(),
  ];
  const { code, output } = await runCli(['eval', folder, '--json'], { SKILLOPS_DATA_DIR: dataDir });
  expect(code, output).toBe(0);
  expect(JSON.parse(output)).toMatchObject({
    cases: 0,
    rejected: [],
    scenarios: { passed: 12, failed: 0, completion: 1 },
  });
  expect(existsSync(path.join(dataDir, 'skill-data'))).toBe(false);
});

it('each failure and each bad scenario is named by file and line, also in JUnit', async () => {
  const [folder, dataDir] = [
    makeFolder({ ...HOTEL, 'scenarios.yaml': FAILING, 'get_price/tests/scenarios.yaml': '', ...PRIVATE }),
    makeFolder(),
  ];
  const report = path.join(dataDir, 'reports', 'junit.xml');
  const { code, output } = await runCli(['eval', folder, '--junit', report], { SKILLOPS_DATA_DIR: dataDir });
  expect(code).toBe(1);
  for (const words of [
    '7 scenarios: 1 passed, 6 failed.',
    'Expected data.phone to be "none", but got "[masked]"',
    /scenarios.yaml:1: failed: An unmocked write\n.*Add it under mocks, or add "real: \[hold_room\]"/,
    'Expected data.a[0] to be 2, but got 1',
    /scenarios.yaml:3: warning: A stale mock\n.*does not fit its returns/,
    /scenarios.yaml:3: failed: A stale mock\n.*INVALID_RESULT/,
    'do not exist: get_prise',
    'but it chose book_stay',
    /scenarios.yaml:6: error: .*mock/,
    'scenarios.yaml:17: error: The scenario at scenarios.yaml:7 is also named',
    'get_price/tests/scenarios.yaml: warning: This file is not read',
  ])
    expect(output).toMatch(words);
  const xml = readFileSync(report, 'utf8');
  expect(xml).toContain('tests="8" failures="7"');
  expect(xml).toContain('name="Other &#60;data&#62; &#38; more" file="scenarios.yaml" line="2"><failure');
});
