import path from 'node:path';
import { type Definition, type FileManifest, handlerSchema } from '@/lib/core/definition';
import { readFolder } from './folder-form';
import { type Draft, nameOf, normalise } from './normalise';
import type { Report } from './problems';
import { type Surroundings, VersionFiles } from './version-files';

/** A skill that is sound by itself. */
export interface Loaded {
  draft: Draft;
  report: Report;
  definition: Definition;
  enabled: boolean;
  files: FileManifest;
}

export interface Context extends Surroundings {
  blobs: Map<string, Uint8Array>;
}

export async function loadFolder(context: Context, file: string, report: Report): Promise<Loaded | null> {
  const draft = readFolder(context.disk, file, report);
  report.skill = nameOf(draft);
  const read = normalise(draft, report);
  if (!read) return null;
  const files = new VersionFiles(context, path.dirname(file), draft.place, report);
  for (const source of draft.sources) files.add(source);
  files.addOwnFolder();
  if (draft.handler) {
    const runtime = draft.handler.endsWith('.py') ? 'python' : 'node';
    read.definition.handler = handlerSchema.parse({
      runtime,
      entry: files.relative(draft.handler),
      import_roots: runtime === 'python' ? ['.'] : [],
    });
  }
  return { ...read, draft, report, files: await files.manifest(context.blobs) };
}
