import fc from 'fast-check';
import { afterAll, expect, it, vi } from 'vitest';
import { DAY_MS } from '@/lib/util/time';
import { causeOf } from './log';
import { maskerFor, secretMasker } from './secrets';
import { storedSecrets } from './stored-secrets';

vi.useFakeTimers();
afterAll(() => vi.useRealTimers());

const skill = { name: 'pay', secrets: ['API_KEY'] };
const load = (values, team = 'red') =>
  storedSecrets.load({
    secrets: Object.entries(values).map(([team, value]) => ({ name: 'API_KEY', team: team || null, value })),
    skills: [
      { name: 'pay', team },
      { name: 'bystander', team: 'green' },
    ].filter((one) => one.team),
    servers: [],
    whyUnreadable: 'Why.',
  });
const hides = (holder, value) => maskerFor([holder], [], 'result').hide(value) !== value;

it("a skill gets its team's value or else the install's, and whatever it got stays masked for it alone", () => {
  const team = fc.constantFrom('red', 'blue', '');
  const step = fc.record({ action: fc.constantFrom('set', 'remove', 'move'), team });
  let count = 0;
  fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const [values, got] = [{}, new Set()];
      let owner = 'red';
      for (const { action, team } of steps) {
        if (action === 'set') values[team] = `value-of-${team || 'install'}-${++count}-end`;
        else if (action === 'remove') delete values[team];
        else owner = team;
        load(values, owner);
        const { API_KEY } = storedSecrets.grantedTo(skill, []).values;
        expect(API_KEY).toBe(values[owner] ?? values['']);
        if (API_KEY) got.add(API_KEY);
        for (const value of got) expect(hides(skill, value), value).toBe(true);
        for (const [team, value] of Object.entries(values)) {
          expect(hides({ name: 'bystander', secrets: ['API_KEY'] }, value), value).toBe(team === '');
          expect(secretMasker().hide(value) !== value, value).toBe(team === '');
          expect(causeOf(value)).toBe('[masked]');
        }
      }
      load({});
      vi.advanceTimersByTime(DAY_MS);
      expect([...got].filter((value) => hides(skill, value))).toEqual([]);
    }),
    { seed: 11, numRuns: 60 },
  );
});

it('what a team stores after a skill has left it is not masked for that skill', () => {
  load({ red: 'the-first-value-1' });
  load({ red: 'the-first-value-1' }, 'blue');
  load({ red: 'order-2026-0001' }, 'blue');
  expect([hides(skill, 'the-first-value-1'), hides(skill, 'order-2026-0001')]).toEqual([true, false]);
});

it("a team's value that cannot be decrypted is not replaced by the install's", () => {
  load({ red: null, '': 'of-the-install-1' });
  expect(storedSecrets.grantedTo(skill, [])).toMatchObject({ error: 'The secret API_KEY cannot be decrypted. Why.' });
});

it('masks a value of the largest size', () => {
  const value = '王/+ '.repeat(8192);
  load({ '': value });
  expect(causeOf(`It was ${encodeURIComponent(value)}.`)).toBe('It was [masked].');
});
