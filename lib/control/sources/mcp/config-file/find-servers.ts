import jsonc, { type Node, type ParseError } from 'jsonc-parser';
import { msg } from '@/lib/util/message';
import { fieldRefusal } from '@/lib/util/reasons';
import { MAX_SERVERS_IN_CONFIG } from '../schema';

/** VS Code's settings have `mcp.servers`, and Claude Code's own file has a list for each of its `projects`. */
const LISTS = /^((projects\n[^\n]*\n)?mcpServers|mcp_servers|(mcp[\n.])?servers|context_servers|mcp)$/;
const URL_FIELDS = ['httpUrl', 'url', 'serverUrl'];
const MAX_DEPTH = 4;

/** Unlike an object, this keeps both entries of a name that is there twice. */
const entriesOf = (node: Node | undefined): [string, Node][] =>
  node?.type === 'object'
    ? (node.children ?? []).flatMap(({ children: [name, value] = [] }) => (value ? [[name?.value, value]] : []))
    : [];

const isServer = (node: Node): boolean => entriesOf(node).some(([key]) => ['command', ...URL_FIELDS].includes(key));

function serversIn(node: Node, path: string[]): [string, Node][] {
  const entries = entriesOf(node);
  const isList =
    LISTS.test(path.join('\n')) && (path[0] !== 'mcp' || path.length > 1 || entries.some(([, one]) => isServer(one)));
  if (isList) return entries;
  return path.length < MAX_DEPTH ? entries.flatMap(([key, value]) => serversIn(value, [...path, key])) : [];
}

/** An error gives the place and never the text there, which may be a credential. */
function parse(content: string): Node | undefined {
  // A page of documentation often shows only `"name": { ... }`, or puts the file in a Markdown fence.
  const text = content.replace(/^\uFEFF/, '').replace(/^[ \t]*```\w*[ \t]*$/gm, '');
  const isPart = /^\s*"/.test(text);
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = jsonc.parseTree(isPart ? `{${text}\n}` : text, errors, {
      allowTrailingComma: true,
      allowEmptyContent: true,
    });
  } catch {
    throw fieldRefusal('content', msg('mcp.config_too_deep'));
  }
  if (!errors[0]) return root;
  const lines = text.slice(0, errors[0].offset - Number(isPart)).split(/\r\n?|\n/);
  const place = { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
  const found = text.charAt(errors[0].offset - Number(isPart));
  if (/[“”‘’，：\u00a0\u200b\u3000]/.test(found))
    throw fieldRefusal('content', msg('mcp.config_wrong_character', place));
  const isEscape = /Escape|Unicode/.test(jsonc.printParseErrorCode(errors[0].error));
  throw fieldRefusal('content', msg(isEscape ? 'mcp.config_backslash' : 'mcp.config_not_json', place));
}

/** The servers in the configuration file of an MCP client, each with its name there. */
export function findServers(content: string): [name: string, entry: unknown][] {
  const root = parse(content);
  const listed = root ? serversIn(root, []) : [];
  const found = listed.length ? listed : entriesOf(root).filter(([, node]) => isServer(node));
  if (!found.length) throw fieldRefusal('content', msg('mcp.config_has_none'));
  if (found.length > MAX_SERVERS_IN_CONFIG)
    throw fieldRefusal('content', msg('mcp.config_too_many', { limit: MAX_SERVERS_IN_CONFIG }));
  const servers = found.map(([name, node]): [string, unknown] => [name, jsonc.getNodeValue(node)]);
  // Several projects often have the same server.
  return [...new Map(servers.map((server) => [JSON.stringify(server), server])).values()];
}
