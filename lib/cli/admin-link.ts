import type { Command } from 'commander';
import { SYSTEM } from '@/lib/core/actor';
import { CommandError } from '@/lib/core/errors';
import { baseUrlOf, readSettings } from '@/lib/platform/settings';

async function printLink({ email }: { email?: string }): Promise<void> {
  const settings = readSettings();
  const [{ issueLink, issueResetLink }, { tryLockDataFolder }, { openDatabase }, { Revisions }] = await Promise.all([
    import('@/lib/features/access'),
    import('@/lib/platform/data-folder'),
    import('@/lib/platform/db'),
    import('@/lib/platform/revisions'),
  ]);
  const { db, close } = await openDatabase(settings, {
    holdsFolder: !settings.databaseUrl && !!tryLockDataFolder(settings.dataDir),
  });
  try {
    const context = {
      db,
      revisions: new Revisions(db),
      actor: { ...SYSTEM, name: 'Command line' },
      now: () => new Date(),
    };
    const address = email?.trim().toLowerCase();
    if (address && !(await db.user.count({ where: { email: address } }))) {
      throw new CommandError(`Nobody has the address ${address}. Leave --email out to create a new admin.`);
    }
    const { url } = address
      ? await issueResetLink(context, baseUrlOf(settings), { email: address })
      : await issueLink(context, baseUrlOf(settings), { purpose: 'setup', role: 'admin' });
    console.error(`Open this link to ${address ? 'set a new password' : 'create an admin'}. It works once, for a day:`);
    console.log(url);
  } finally {
    await close();
  }
}

export function addAdminLinkCommand(program: Command): void {
  program
    .command('admin-link')
    .description("print a one-time link that creates an admin; run it with the server's settings")
    .option('--email <address>', "set this person's password instead")
    .action(printLink);
}
