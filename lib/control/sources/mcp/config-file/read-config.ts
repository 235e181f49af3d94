import { MessageError } from '@/lib/util/errors';
import type { Message } from '@/lib/util/message';
import { findServers } from './find-servers';
import { isDisabled, type ReadEntry, readEntry } from './read-entry';
import type { SecretLookup } from './templates';

const MAX_NAME_CHARS = 32;

export type ConfigServer = { name: string; nameInFile: string; disabled: boolean } & (ReadEntry | { problem: Message });

/** `github.com/acme/My Tools` becomes `My-Tools`. */
function validName(given: string): string {
  const name = (given.split('/').findLast((part) => /[a-z]/i.test(part)) ?? given)
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/[^\w-]+/g, '-')
    .replace(/^[-_]+|-+$/g, '');
  return (/^[a-z]/i.test(name) ? name : `server-${name}`).replace(/-$/, '').slice(0, MAX_NAME_CHARS);
}

/** Reads the configuration file of an MCP client. It stores nothing and starts nothing. */
export function readConfig(content: string, lookUp: SecretLookup): ConfigServer[] {
  const found = findServers(content);
  const [names, values] = [new Set<string>(), new Map<string, string>()];
  /** A name that is valid as it stands goes to its own server, wherever that is in the file. */
  const isFree = (name: string, own: string): boolean =>
    !names.has(name) && (name === own || !found.some(([other]) => other === name));
  return found.map(([nameInFile, entry]) => {
    const base = validName(nameInFile);
    let name = base;
    for (let number = 2; !isFree(name, nameInFile); number++) name = `${base.slice(0, MAX_NAME_CHARS - 4)}-${number}`;
    names.add(name);
    const server = { name, nameInFile: nameInFile.slice(0, 200), disabled: isDisabled(entry) };
    try {
      const read = readEntry(name, entry, (secret) => values.get(secret) ?? lookUp(secret));
      for (const [secret, value] of read.values) values.set(secret, value);
      return { ...server, ...read };
    } catch (error) {
      if (!(error instanceof MessageError)) throw error;
      return { ...server, problem: error.reason };
    }
  });
}
