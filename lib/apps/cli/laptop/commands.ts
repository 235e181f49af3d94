import { homedir } from 'node:os';
import path from 'node:path';
import { type Command, Option } from 'commander';

const USUAL_FOLDER = path.join(process.env.CLAUDE_CONFIG_DIR || path.join(homedir(), '.claude'), 'skills');

export function addLaptopCommands(program: Command): void {
  const command = (name: string, description: string): Command =>
    program.command(name).helpGroup('On a laptop, with its key in SKILLOPS_KEY:').description(description);

  command('sync', 'bring a folder of released instruction skills up to date; exit 1 if one is not as released')
    .argument('[dir]', 'where the coding agent reads its skills', USUAL_FOLDER)
    .addOption(new Option('--url <url>', "the install (default: that of the folder's last sync)").env('SKILLOPS_URL'))
    .option('--subject <name>', "this machine's name in rollouts and traces (default: USER@HOST at the first sync)")
    .option('--force', 'also replace edited skills and folders of the same name, and keep a copy of each')
    .action(async (dir, options) => (await import('./sync')).sync(path.resolve(dir), options));

  command('hook', "report the use of a synced skill; Claude Code runs this and gives it the hook's event")
    .argument('[dir]', "the synced folder; the project's .claude/skills is tried next", USUAL_FOLDER)
    .requiredOption('--url <url>', 'the install')
    .option('--prompt', 'also send the prompt that led to the use')
    .option('--user <id>', 'who uses this machine, so that their traces can be found and erased')
    .action(async (dir, options) => (await import('./hook')).hook(path.resolve(dir), options));
}
