import { requireDatabase, withDatabase } from '@/lib/apps/cli/local-database';
import { changeKey } from '@/lib/control/secrets';
import { causeOf } from '@/lib/platform/log';
import { readSettings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';

function explain(error: unknown): never {
  if (error instanceof CommandError) throw error;
  throw new CommandError(`It did not finish (${causeOf(error)}). Nothing is lost: keep both keys, and run it again.`);
}

export async function runChangeKey(options: { discardUnreadable?: boolean }): Promise<void> {
  requireDatabase(readSettings());
  await withDatabase(async (context) => {
    const { file, encrypted, discarded } = await changeKey(context, options).catch(explain);
    console.log(`The key has been changed. Values encrypted again: ${encrypted}.`);
    const lost = Object.entries(discarded).map(([table, count]) => `${count} in ${table}`);
    if (lost.length)
      console.log(`Values given up: ${lost.join(', ')}. Set those secrets again, and add those webhooks again.`);
    if (file) console.log(`The new key is in ${file}. Keep a copy of it.`);
    else if (context.settings.newSecretKey)
      console.log('Now give SKILLOPS_SECRET_KEY the new value on every server, and remove SKILLOPS_NEW_SECRET_KEY.');
    if (!lost.length) console.log('Backups from before now still need the old key.');
  });
}
