import { type Definition, EDITABLE, editableSchema, isEditable } from '@/lib/domain/skill/definition';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { type FieldError, joinMessages, msg, withPath } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import { sourceOf } from '../parsing/source-node';
import { closestWord } from '../parsing/spelling';
import { didYouMean, LoadError, Reporter } from '../problems';
import { READERS } from './normalise';
import { asText } from './values';

function readField(field: string, value: unknown): unknown {
  const source = sourceOf(value, { file: '' });
  if (field !== 'name' && field !== 'version' && !isEditable(field)) {
    const meant = closestWord(field, EDITABLE);
    throw source.error(msg('skill.unknown_field'), meant ? didYouMean(meant) : undefined);
  }
  if (field === 'description' && !asText(value)) throw source.error(msg('skill.needs_description'));
  if (field === 'instructions') return asText(value);
  const read = () => READERS[field]({ key: field, source }, new Reporter());
  if (field === 'name' || field === 'version') return read();
  return editableSchema.shape[field].parse(value === null || value === '' ? undefined : read());
}

/** Rounds big integers, as reading a file does. Generated schemas often have 64-bit bounds. */
export const withDoubles = <Value extends object>(changes: Value): Value =>
  JSON.parse(JSON.stringify(changes, (_, value) => (typeof value === 'bigint' ? Number(value) : value)));

/** Reads fields that arrive without a file, by the same rules as a file. Null clears a field. */
export function readChanges(changes: JsonObject): Partial<Definition> {
  const read: JsonObject = {};
  const errors: FieldError[] = [];
  for (const [key, value] of Object.entries(storable(withDoubles(changes)))) {
    try {
      read[key] = readField(key, value);
    } catch (error) {
      if (!(error instanceof LoadError)) throw error;
      errors.push({
        path: key,
        message: error.remedy ? joinMessages([error.reason, error.remedy], ' ') : error.reason,
      });
    }
  }
  if (!errors.length) return read;
  throw new Refusal('invalid_request', joinMessages(errors.map(withPath), ' '), errors);
}
