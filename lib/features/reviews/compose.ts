import { type Definition, definitionSchema, handlerSchema, type SkillContent } from '@/lib/core/definition';
import { contentOf, sha256 } from '@/lib/core/digest';
import type { JsonObject } from '@/lib/core/json';
import { remoteKind } from '@/lib/core/remote';
import { markdownOf, readChanges } from '@/lib/features/loader';
import type { Creation } from './schema';

export interface Composed extends SkillContent {
  blobs: Map<string, Uint8Array>;
}

function kindOf({ steps, remote }: Partial<Definition>, handler: Creation['handler']): Partial<Definition> {
  if (handler?.language === 'python')
    return {
      kind: 'code',
      handler: handlerSchema.parse({ runtime: 'python', entry: 'handler.py', import_roots: ['.'] }),
    };
  if (handler) return { kind: 'code', handler: handlerSchema.parse({ runtime: 'node', entry: 'handler.ts' }) };
  const kind = steps?.length ? 'flow' : remoteKind(remote);
  return kind ? { kind } : { kind: 'instructions', read_only: true };
}

/** A skill that has no folder, from its fields, with the files that a folder would hold. */
export function compose(fields: JsonObject, handler?: Creation['handler']): Composed {
  const { instructions = '', ...read } = readChanges({ description: '', ...fields });
  const definition = definitionSchema.parse({ ...read, instructions, ...kindOf(read, handler) });
  const texts = { 'SKILL.md': markdownOf({ name: read.name, ...read }, instructions) };
  if (handler && definition.handler) Object.assign(texts, { [definition.handler.entry]: handler.code });
  const files = Object.entries(texts).map(([path, text]) => [
    path,
    { hash: sha256(text), size: Buffer.byteLength(text) },
  ]);
  const blobs = new Map(Object.values(texts).map((text) => [sha256(text), Buffer.from(text)]));
  return { ...contentOf(definition, Object.fromEntries(files)), blobs };
}
