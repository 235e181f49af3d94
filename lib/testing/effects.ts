import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { makeFolder } from './files';

/** A folder in which test handlers note what they did, and find the traps that make them hang or fail. */
export function effectsFolder() {
  const dir = makeFolder();
  const log = path.join(dir, 'log');
  return {
    set: (name: string): void => writeFileSync(path.join(dir, name), ''),
    clear: (name: string): void => rmSync(path.join(dir, name), { force: true }),
    lines: (): string[] => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []),
    /** It throws while the file `fail NAME` exists, notes its call, and then hangs while `hang NAME` does. */
    handler: (name: string): string => `import { appendFileSync, existsSync } from 'node:fs';
      const dir = process.env.EFFECTS;
      export default async (input, ctx) => {
        if (existsSync(dir + '/fail ${name}')) throw Object.assign(new Error('It is down.'), { code: 'DOWN' });
        appendFileSync(dir + '/log', ['${name}', ...Object.values(input)].join(' ') + '\\n');
        while (existsSync(dir + '/hang ${name}')) await new Promise((done) => setTimeout(done, 20));
        return { id: '${name}-id', unused: true, key: ctx.idempotencyKey, shared: ctx.shared };
      };`,
    env: { EFFECTS: dir, SKILLOPS_SKILL_ENV: 'EFFECTS' },
  };
}
