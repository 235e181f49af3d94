import { type Command, Option } from 'commander';

const FOLDER = 'the skills folder (default: SKILLOPS_SKILLS_DIR, or skills)';

/** The commands that talk to a running install. */
export function addRemoteCommands(program: Command): void {
  const command = (name: string, description: string): Command =>
    program
      .command(name)
      .description(`${description}; the key is read from SKILLOPS_KEY`)
      .addOption(new Option('--url <url>', 'the install (default: the one on this machine)').env('SKILLOPS_URL'));

  command('push', 'propose what has changed in a skills folder, as reviews')
    .argument('[dir]', FOLDER)
    .option('--note <text>', 'a note for the reviewer, such as the commit message')
    .action(async (dir, options) => (await import('./remote/push')).push(dir, options));
  command('pull', 'write the stable versions into a skills folder')
    .argument('[dir]', FOLDER)
    .option('--force', 'overwrite local edits that the install has never had as stable')
    .action(async (dir, options) => (await import('./remote/pull')).pull(dir, options));
}
