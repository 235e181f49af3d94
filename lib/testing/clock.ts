import { renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { makeFolder } from './files';

const PRELOAD = `
import { readFileSync } from 'node:fs';

// Other programs, such as embedded Postgres, keep the real time, as a Postgres server would.
const isServer = !process.argv[1].endsWith('.main.js');
const file = new URL('offset', import.meta.url);
const realNow = Date.now;
const now = () => realNow() + Number(readFileSync(file, 'utf8'));
if (isServer) globalThis.Date = new Proxy(Date, {
  construct: (target, values, newTarget) => Reflect.construct(target, values.length ? values : [now()], newTarget),
  get: (target, name) => (name === 'now' ? now : target[name]),
});
`;

export interface Clock {
  /** Give this to a server, and its `Date` follows the clock. Its timers do not. */
  env: { NODE_OPTIONS: string };
  /** Takes effect at once, also in a server that is running. The clock runs on from there. */
  set(time: number): void;
}

export function makeClock(): Clock {
  const folder = makeFolder({ 'preload.mjs': PRELOAD, offset: '0' });
  return {
    env: { NODE_OPTIONS: `--import=${pathToFileURL(path.join(folder, 'preload.mjs'))}` },
    set(time) {
      // A rename, so that the server never reads half a number.
      writeFileSync(path.join(folder, 'next'), String(time - Date.now()));
      renameSync(path.join(folder, 'next'), path.join(folder, 'offset'));
    },
  };
}
