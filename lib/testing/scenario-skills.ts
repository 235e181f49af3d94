// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the expressions of a flow
import type { Files } from './files';
import { skillFiles } from './skills';

/** A write that must never run unasked. It leaves a mark in `ctx.dataDir`, and counts the marks. */
const WRITES = `import { appendFileSync, readFileSync } from 'node:fs';
export default (input, ctx) => {
  appendFileSync(ctx.dataDir + '/marks', 'x');
  return { room: readFileSync(ctx.dataDir + '/marks', 'utf8').length };
};`;

export const STAY_STEPS = [
  { id: 'room', skill: 'hold_room', input: { nights: '${input.nights}' } },
  { id: 'paid', skill: 'charge_card' },
  { id: 'told', skill: 'send_receipt', after_commit: true },
];

export const bookStay = (steps: unknown[] = STAY_STEPS): Files =>
  skillFiles('book_stay', {
    description: 'Books a hotel stay.',
    parameters: {
      nights: { type: 'integer', required: true },
      card: { type: 'string', pattern: '^[0-9]{8}$', sensitive: true },
    },
    dependencies: ['check_guest'],
    preconditions: [{ rule: '${check_guest.welcome}', message: 'This guest may not book.' }],
    steps,
    output: { room: '${room.room}' },
  });

export const checkGuest = (code = `export default (_, ctx) => ({ welcome: ctx.user !== 'mallory' });`): Files =>
  skillFiles('check_guest', { read_only: true }, code);

/** A flow with a rule, an undo and a step after its commit, and a read that has a fallback. */
export const HOTEL: Files = {
  ...bookStay(),
  ...checkGuest(),
  ...skillFiles('hold_room', { undo: 'free_room', returns: { room: { type: 'integer', required: true } } }, WRITES),
  ...skillFiles('free_room', { idempotent: true }, WRITES),
  ...skillFiles(
    'charge_card',
    {},
    `export default () => { throw Object.assign(new Error('No funds.'), { code: 'DECLINED' }); };`,
  ),
  ...skillFiles('send_receipt', {}, WRITES),
  ...skillFiles('get_price', { read_only: true, fallback: 'list_price' }, 'export default () => 1;'),
  ...skillFiles('list_price', { read_only: true }, 'export default () => 2;'),
};

export const DECLINED = `- name: A declined card frees the room
  skill: book_stay
  input: { nights: 2 }
  mocks:
    check_guest: { result: { welcome: true } }
    hold_room: { result: { room: 12 } }
    charge_card: { error: { code: DECLINED } }
    free_room: { result: {} }
  edge: true
  expect: { ok: false, error: DECLINED, calls: [check_guest, hold_room, charge_card, free_room] }
`;

/** The card is charged before the room is held, so a declined card no longer leads to the undo. */
export const REORDERED = bookStay([STAY_STEPS[1], STAY_STEPS[0], STAY_STEPS[2]]);
