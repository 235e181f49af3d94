import type { Envelope } from '@/lib/domain/call/schema';
import { toolName } from '@/lib/domain/skill/tool-name';
import { mapValues } from '@/lib/util/collections';
import { isObject, textOrJson } from '@/lib/util/json';

const WHOLE_RESULTS = 3;
const SUMMARY = { fields: 12, characters: 60 };
/** `${query_order.items[0].name}` reads the latest result of that skill, and `${2.status}` reads result number 2. */
const REFERENCE = /\$\{\s*([\w-]+)((?:\.[^.[\]{}\s]+|\[\d+\])*)\s*\}/g;

export interface ScratchpadEntry {
  /** It counts from 1, and never changes. */
  number: number;
  envelope: Envelope;
  isWhole: boolean;
  /** What a model is shown: the result, or its summary. */
  shown: unknown;
}

/** An older result keeps its short plain fields, which is where identifiers are. */
function summaryOf(data: unknown): unknown {
  if (Array.isArray(data)) return `${data.length} items`;
  if (typeof data === 'string')
    return data.length > SUMMARY.characters ? `${data.slice(0, SUMMARY.characters)}…` : data;
  if (!isObject(data)) return data;
  const brief = (value: unknown): unknown =>
    isObject(value) ? `${Object.keys(value).length} fields` : summaryOf(value);
  return mapValues(Object.fromEntries(Object.entries(data).slice(0, SUMMARY.fields)), brief);
}

/** The successful results of a conversation, oldest first. */
export function scratchpadOf(results: { envelope: Envelope }[]): ScratchpadEntry[] {
  return results
    .filter(({ envelope }) => envelope.ok)
    .map(({ envelope }, index, { length }) => {
      const isWhole = index >= length - WHOLE_RESULTS;
      return { number: index + 1, envelope, isWhole, shown: isWhole ? envelope.data : summaryOf(envelope.data) };
    });
}

export const hasReference = (value: unknown): boolean => typeof value === 'string' && value.search(REFERENCE) >= 0;

/** Replaces each reference with its value from the whole result. A reference to nothing stays as it is. */
export function fillReferences(value: unknown, scratchpad: ScratchpadEntry[]): unknown {
  if (Array.isArray(value)) return value.map((item) => fillReferences(item, scratchpad));
  if (isObject(value)) return mapValues(value, (inner) => fillReferences(inner, scratchpad));
  if (typeof value !== 'string') return value;
  function read(reference: string, name = '', path = ''): unknown {
    const entry = scratchpad.findLast(({ number, envelope }) => [`${number}`, toolName(envelope.skill)].includes(name));
    let found = entry?.envelope.data;
    for (const key of path.match(/[^.[\]]+/g) ?? [])
      found = typeof found === 'object' && found && Object.hasOwn(found, key) ? Object(found)[key] : undefined;
    return found ?? reference;
  }
  const [first] = value.matchAll(REFERENCE);
  if (first?.[0] === value) return read(value, first[1], first[2]);
  return value.replace(REFERENCE, (reference, name, path) => textOrJson(read(reference, name, path)));
}
