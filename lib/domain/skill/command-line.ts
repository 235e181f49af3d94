import type { McpAddress } from './mcp-server';

/** Splits a command line into arguments. Quotes keep spaces, and nothing else is special. */
export const splitCommand = (line: string): string[] =>
  Array.from(line.matchAll(/"([^"]*)"|'([^']*)'|(\S+)/g), ([, ...parts]) => parts.join(''));

export const joinCommand = (words: string[] = []): string =>
  words.map((word) => (/^$|\s/.test(word) ? (word.includes('"') ? `'${word}'` : `"${word}"`) : word)).join(' ');

/** A line break or a change of writing direction could hide a part of a command from the person who must read it. */
const visible = (line: string): string => line.replace(/[\p{Cc}\p{Cf}]/gu, (char) => encodeURIComponent(char));

/** Everything that decides what an MCP server runs or is sent, as lines. */
export function describeAddress({ url, command, cwd, env = {}, headers }: McpAddress): string[] {
  return [
    ...(cwd ? [joinCommand(['cd', cwd])] : []),
    ...Object.entries(env).map(([name, value]) => `${name}=${joinCommand([value])}`),
    url ?? joinCommand(command),
    ...Object.entries(headers).map((header) => header.join(': ')),
  ].map(visible);
}
