import path from 'node:path';
import { watch } from 'chokidar';
import { BackgroundTask } from '@/lib/platform/background-task';
import type { Settings } from '@/lib/platform/settings';

const QUIET_MS = 150;
const NOT_SOURCE = /(^|\/)(node_modules|__pycache__|\.git|\.venv|venv|\.\w+_cache)(\/|$)/;

/** Calls `reload` once the skills folder has changed and gone quiet. Gives the function that stops watching. */
export function watchSkills({ skillsDir, dataDir }: Settings, reload: () => Promise<void>): () => Promise<void> {
  const reloading = new BackgroundTask('reload_folder', reload);
  const ignored = (file: string): boolean => file === dataDir || NOT_SOURCE.test(path.relative(skillsDir, file));
  let timer: NodeJS.Timeout | undefined;
  const changed = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => reloading.run(), QUIET_MS);
  };
  // `ready` covers an edit made between the scan at start and the start of the watcher.
  const watcher = watch(skillsDir, { ignoreInitial: true, ignored }).on('all', changed).on('ready', changed);
  return async () => {
    await watcher.close();
    clearTimeout(timer);
    await reloading.stop();
  };
}
