// Each command imports its code only when it runs, so that the CLI starts quickly.
import { Command, InvalidArgumentError } from 'commander';
import { CommandError, Refusal } from '@/lib/util/errors';
import manifest from '@/package.json';
import { addLaptopCommands } from './laptop/commands';
import { addRemoteCommands } from './remote/commands';
import { addSecretCommands } from './secrets/commands';
import { addServeCommand } from './serve';
import { addServerCommands } from './servers/commands';

const FOLDER_HELP = 'the skills folder (default: SKILLOPS_SKILLS_DIR, or skills)';

function rate(text: string): number {
  const value = text.trim().endsWith('%') ? Number(text.trim().slice(0, -1)) / 100 : Number(text);
  if (!text.trim() || !(value >= 0 && value <= 1)) throw new InvalidArgumentError('Give a rate such as 0.9 or 90%.');
  return value;
}

const program = new Command('skillops')
  .description('Console and gateway for the skills that LLM agents call')
  .version(manifest.version);
const command = (name: string, description: string) => program.command(name).description(description);
const authorCommand = (name: string, description: string) =>
  command(name, description).option('--dir <dir>', FOLDER_HELP);

command('init', 'create a skills folder with the samples').action(async () => (await import('./init')).init());
addServeCommand(program);

command('admin-link', "print a one-time link that creates an admin; run it with the server's settings")
  .option('--email <address>', "set this person's password instead")
  .action(async (options) => (await import('./admin-link')).printAdminLink(options));

command('backup', "write everything to one file, even while serving; run it with the server's settings")
  .argument('<file>')
  .action(async (file) => (await import('./backup')).backUpTo(file));

command('restore', 'fill a new data folder, or an empty database at DATABASE_URL, from a backup')
  .argument('<file>')
  .action(async (file) => (await import('./backup')).restoreFromFile(file));

addSecretCommands(program);
addServerCommands(program);

command('validate', 'check a skills folder as the server would, with no server or database')
  .argument('[dir]', FOLDER_HELP)
  .option('--json', 'print the skills and the problems as JSON')
  .option('--no-lint', 'leave out the advice on names and descriptions')
  .action(async (dir, options) => (await import('./validate')).validate(dir, options));

command('eval', "run a skills folder's eval cases and scenarios, with no server or database")
  .argument('[dir]', FOLDER_HELP)
  .option('--cases <file>', 'JSON Lines or CSV (default: evals.jsonl or evals.csv in the folder)')
  .option('--min-hit-1 <rate>', 'fail if the hit rate at 1 is lower', rate)
  .option('--min-hit-5 <rate>', 'fail if the hit rate at 5 is lower', rate)
  .option('--min-accuracy <rate>', 'fail if fewer final choices are right', rate)
  .option('--max-false-triggers <rate>', 'fail if more of the queries that no skill fits get one', rate)
  .option('--model', 'let the chat model make the final choice, and score its parameters')
  .option('--json', 'print the result as JSON')
  .option('--junit <file>', 'also write the result as JUnit XML')
  .action(async (dir, options) => (await import('./eval')).evalFolder(dir, options));

command('demo', "make three weeks of sample traffic; run it with the server's settings")
  .option('--remove', 'remove it again')
  .action(async (options) => (await import('./demo')).demo(options));

authorCommand('new', 'create a skill with a handler and a test')
  .argument('<name>', 'such as check_stock')
  .option('--python', 'write the handler in Python instead of TypeScript')
  .action(async (name, options) => (await import('./author/new')).newSkill(name, options));

authorCommand('run', 'call a skill from its folder, with no server')
  .argument('<name>', 'the skill to call')
  .option('--input <json>', 'its input, or - to read it from stdin')
  .option('--user <id>', 'the end user for whom the call is made')
  .option('--dry-run', 'check the input and run `validate`, but not the handler')
  .option('--approve', 'run a call that requires approval as if a person had approved it')
  .option('--json', 'print only the envelope, on one line')
  .action(async (name, options) => (await import('./author/run')).runSkill(name, options));

authorCommand('test', "import each handler, run the skill's own tests, and look for state that leaks between calls")
  .argument('[names...]', 'the skills to test (default: all)')
  .option('--json', 'print the results as JSON')
  .action(async (names, options) => (await import('./author/test')).testSkills(names, options));

addRemoteCommands(program, FOLDER_HELP);
addLaptopCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof CommandError || error instanceof Refusal ? error.message : error);
  process.exit(1);
}
