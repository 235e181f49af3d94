import { buffer } from 'node:stream/consumers';
import { decodeText } from '@/lib/util/decode-text';
import { CommandError } from '@/lib/util/errors';

/** The lines of a paste follow each other sooner than this. */
const PASTE_GAP_MS = 150;
const [CTRL_C, CTRL_D, CTRL_U] = ['\x03', '\x04', '\x15'];

/** Reads what is typed or pasted, and shows none of it. `readline` would leave all but a paste's first line to the shell. */
function askHidden(question: string): Promise<string> {
  const { stdin, stderr } = process;
  let typed: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  return new Promise<string>((resolve, reject) => {
    stdin.setRawMode(true).setEncoding('utf8');
    stderr.write(question);
    const finish = (): void => resolve(typed.join('').replace(/\r\n?/g, '\n'));
    stdin.on('end', finish).on('data', (keys: string) => {
      clearTimeout(timer);
      // biome-ignore lint/suspicious/noControlCharactersInRegex: arrow keys, and the marks around a paste
      for (const key of keys.replace(/\x1b[[O][\d;]*[~A-Z]/g, '')) {
        if (key === CTRL_C) return reject(new CommandError('Nothing was stored.'));
        if (key === CTRL_D) return finish();
        if (key === CTRL_U) typed = [];
        else if (key === '\x7f' || key === '\b') typed.pop();
        else typed.push(key);
      }
      if (/[\r\n]$/.test(keys)) timer = setTimeout(finish, PASTE_GAP_MS);
    });
  }).finally(() => {
    stdin.setRawMode(false).pause();
    stderr.write('\n');
  });
}

export async function readSecretValue(name: string): Promise<string> {
  const value = process.stdin.isTTY
    ? await askHidden(`Value of ${name} (not shown): `)
    : decodeText(await buffer(process.stdin));
  if (value === null) throw new CommandError('The value is not text. Encode it first, for example with `base64`.');
  if (!value.trim()) throw new CommandError('The value is empty, so nothing was stored.');
  return value;
}
