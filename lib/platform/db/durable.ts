import { fsyncSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { NodeFS } from '@electric-sql/pglite/nodefs';
import pLimit from 'p-limit';
import { syncFile } from '../sync-file';

const FILES_AT_ONCE = 16;

/** The part of Emscripten's file system that passes PGlite's files on to Node. */
interface NodeFiles {
  stream_ops: { fsync?(stream: { nfd: number }): number };
  tryFSOperation(operation: () => void): void;
}

/** Emscripten reports success for `fsync` without doing it, unless the file system brings its own. */
class SyncingFiles extends NodeFS {
  override async init(...args: Parameters<NodeFS['init']>): ReturnType<NodeFS['init']> {
    const { emscriptenOpts } = await super.init(...args);
    const addSync = (module: unknown): void => {
      const files = (module as { NODEFS: NodeFiles }).NODEFS;
      files.stream_ops.fsync = ({ nfd }) => {
        files.tryFSOperation(() => fsyncSync(nfd));
        return 0;
      };
    };
    return { emscriptenOpts: { ...emscriptenOpts, preRun: [...(emscriptenOpts.preRun ?? []), addSync] } };
  }
}

/** Opens PGlite so that a commit is on the disk before it is acknowledged. */
export function openDurable(folder: string): Promise<PGlite> {
  // `-F` turns syncing off. Postgres would sync its log with `fdatasync`, which Emscripten always skips.
  const startParams = [...PGlite.defaultStartParams.filter((flag) => flag !== '-F'), '-c', 'wal_sync_method=fsync'];
  return PGlite.create({ fs: new SyncingFiles(folder), startParams });
}

export async function syncTree(folder: string): Promise<void> {
  const names = ['', ...(await readdir(folder, { recursive: true }))];
  const limit = pLimit(FILES_AT_ONCE);
  await Promise.all(names.map((name) => limit(syncFile, path.join(folder, name))));
}
