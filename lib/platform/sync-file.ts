import { open } from 'node:fs/promises';

/** Waits until a file, or a folder's list of files, is on the disk. */
export async function syncFile(file: string): Promise<void> {
  const handle = await open(file);
  await handle.sync().finally(() => handle.close());
}
