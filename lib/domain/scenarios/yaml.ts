import {
  Document,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from 'yaml';
import { messageOf } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import { type Scenario, scenarioSchema } from './schema';

export interface ParsedScenarios {
  scenarios: { line: number; scenario: Scenario }[];
  faults: { line: number; message: Message }[];
}

function parse(text: string): { document: Document; lineAt(offset?: number): number } {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  return { document, lineAt: (offset = 0) => lineCounter.linePos(Math.min(offset, text.trimEnd().length)).line };
}

const badYaml = (cause: string): Message => msg('scenario.bad_yaml', { cause });

/** Blanks out each item that is not YAML by itself, so that the others are still read and keep their lines. */
function withoutBrokenItems(text: string, faults: ParsedScenarios['faults']): string {
  const indent = /^( *)-\s/m.exec(text)?.[1] ?? '';
  let firstLine = 0;
  const items = text.split(new RegExp(`^(?=${indent}-\\s)`, 'm')).map((item) => {
    const { document, lineAt } = parse(item);
    const [error] = document.errors;
    const oddSpace = item.search(/(?<=^ *|[:-])[\t\u00a0\u3000]/m);
    if (error && oddSpace >= 0) faults.push({ line: firstLine + lineAt(oddSpace), message: msg('scenario.odd_space') });
    else if (error) faults.push({ line: firstLine + lineAt(error.pos[0]), message: badYaml(error.message) });
    firstLine += item.split('\n').length - 1;
    return error ? item.replace(/.+/g, '') : item;
  });
  return items.join('');
}

/** YAML would read the id `007` as 7, and round an id of twenty digits. */
function keepIds(document: Document): void {
  visit(document, {
    Scalar(_, node) {
      const { value, source = '' } = node;
      if (typeof value === 'number' && /^\d+$/.test(source) && String(value) !== source) node.value = source;
    },
  });
}

/** Where the deepest key of `path` that exists is written. */
function offsetOf(item: Node, path: PropertyKey[]): number | undefined {
  let [node, offset]: [unknown, number | undefined] = [item, item.range?.[0]];
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const place = pair?.key ?? node;
    if (isNode(place)) offset = place.range?.[0];
  }
  return offset;
}

/** Reads a `scenarios.yaml`. A bad scenario is a fault, and the rest are read. `skill` is for those that name none. */
export function parseScenarios(text: string, skill?: string): ParsedScenarios {
  const { scenarios, faults }: ParsedScenarios = { scenarios: [], faults: [] };
  const whole = parse(text);
  const { document, lineAt } = whole.document.errors.length ? parse(withoutBrokenItems(text, faults)) : whole;
  const [{ contents }, [error]] = [document, document.errors];
  const isEmpty = !contents || (isScalar(contents) && contents.value === null);
  if (error) faults.push({ line: lineAt(error.pos[0]), message: badYaml(error.message) });
  else if (!isEmpty && !isSeq(contents))
    faults.push({ line: lineAt(contents.range?.[0]), message: msg('scenario.not_a_list') });
  if (error || !isSeq(contents)) return { scenarios, faults };

  keepIds(document);
  for (const item of contents.items as Node[]) {
    const line = lineAt(item.range?.[0]);
    let value: unknown;
    try {
      // Through JSON, so that a value which holds itself fails here.
      value = JSON.parse(JSON.stringify(item.toJS(document, { maxAliasCount: 2000 })));
    } catch (thrown) {
      faults.push({ line, message: badYaml(messageOf(thrown)) });
      continue;
    }
    const { data, error } = scenarioSchema.safeParse(
      isObject(value) && skill && !value.query ? { skill, ...value } : value,
    );
    if (data) {
      scenarios.push({ line, scenario: data });
      continue;
    }
    // A misspelt key also causes "is required", which would only confuse.
    const unknown = error.issues.find((issue) => issue.code === 'unrecognized_keys');
    const path = unknown ? [...unknown.path, ...unknown.keys.slice(0, 1)] : (error.issues[0]?.path ?? []);
    const cause = unknown ? msg('scenario.unknown_keys', { keys: unknown.keys }) : zodErrorMessage(error);
    const message = msg('scenario.invalid', { name: String(Object(value).name ?? '?'), cause });
    faults.push({ line: lineAt(offsetOf(item, path)), message });
  }
  return { scenarios, faults: faults.sort((a, b) => a.line - b.line) };
}

const MAX_INLINE = 40;

/** A scenario as an item of a `scenarios.yaml`. A short value is written on one line. */
export function yamlOf(scenario: Scenario): string {
  const document = new Document([scenario], { aliasDuplicateObjects: false, compat: ['merge'] });
  visit(document, {
    Pair(_, { value }) {
      if (isCollection(value)) value.flow = JSON.stringify(value).length <= MAX_INLINE;
    },
  });
  return document.toString({ lineWidth: 0 });
}
