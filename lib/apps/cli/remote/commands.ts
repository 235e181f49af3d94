import { type Command, Option } from 'commander';
import { TOOL_FORMATS } from '@/lib/domain/skill/providers';
import { CommandError } from '@/lib/util/errors';
import type { ActionName } from './operate';

const WHY = ['--reason <text>', 'why, for the history'] as const;
const COMMENT = ['--comment <text>', 'a comment on the review'] as const;

const ONE_TEAM = ['--team <name>', 'only for this team'] as const;
const NEW_SKILLS_TEAM = ['--team <name>', "the team that gets the new skills (default: the key's team)"] as const;
const repeated = (value: string, before: string[] = []): string[] => [...before, value];
/** The exit codes of `diff`, which are those of the Unix command. */
const DIFF_EXIT = { equal: 0, different: 1, failed: 2 };

/** The commands that talk to a running install. */
export function addRemoteCommands(program: Command, folderHelp: string): void {
  const command = (name: string, description: string): Command =>
    program
      .command(name)
      .helpGroup('On a running install, with its key in SKILLOPS_KEY:')
      .description(description)
      .addOption(new Option('--url <url>', 'the install (default: the one on this machine)').env('SKILLOPS_URL'));
  const action = (name: ActionName, description: string): Command => {
    const made = command(name, description).option('--json', 'print the answer as JSON');
    return made.action(async () => (await import('./operate')).runAction(name, made.args, made.opts()));
  };

  action('list', 'list the skills');
  action('enable', 'switch a skill on')
    .argument('<skill>')
    .option(...WHY);
  action('disable', 'switch a skill off')
    .argument('<skill>')
    .option(...WHY);
  action('reviews', 'list the reviews that wait for a decision or a release').option(...ONE_TEAM);
  action('approve', 'approve a review')
    .argument('<review>')
    .option(...COMMENT);
  action('reject', 'reject a review')
    .argument('<review>')
    .option(...COMMENT);
  action('release', "release a review, or a skill's version")
    .argument('<review-or-skill>')
    .argument('[version]')
    .requiredOption('--percent <number>', 'the share of subjects; 100 makes it stable', Number.parseFloat)
    .option('--no-guard', 'never withdraw it automatically')
    .option(...WHY);
  action('rollback', 'end a rollout, or return to the version before')
    .argument('<skill>')
    .option('--from <version>', 'fail unless this is the version that would be withdrawn')
    .option(...WHY);
  action('trace', "print a trace's spans").argument('<trace-id>');
  action('traces', 'list the latest calls').argument('[filter...]', 'such as skill=query_order outcome=failed');
  action('report', 'print a weekly report')
    .argument('[week]', 'such as 2026-W51, current or last (the default)')
    .option(...ONE_TEAM);
  action('import', 'propose an OpenAPI document, a zip of skill folders or a JSON list of tools, as one review')
    .argument('<file>', 'or, for an admin, the URL of an OpenAPI document')
    .option('--preview', 'only say what would be proposed')
    .option('--base-url <url>', "OpenAPI: where requests go, in place of the document's servers")
    .option('--only <ids>', 'OpenAPI: these operation ids, with commas between', (ids, before?: string[]) =>
      (before ?? []).concat(ids.split(',').map((id) => id.trim())),
    )
    .option('--tag <tag>', 'OpenAPI: the operations with this tag; may be repeated', repeated)
    .option('--search <words>', 'OpenAPI: the operations whose id, path, tags or summary hold these words')
    .option('--update', 'OpenAPI: the operations that were imported before')
    .option('--secret <scheme=name>', 'OpenAPI: the secret for a security scheme or parameter', repeated)
    .option('--api-name <name>', 'OpenAPI: tells this API from others (default: its title)')
    .option(...NEW_SKILLS_TEAM)
    .option('--note <text>', 'a note for the reviewer');
  action('export', "write skills as Agent Skills folders in a zip, or as a provider's tool list")
    .argument('[skill]', 'by default, all that agents are offered')
    .addOption(new Option('--format <format>').choices(['agent_skills', ...TOOL_FORMATS]))
    .option('--out <file>', 'where to write');
  command('push', 'propose what has changed in a skills folder, as reviews')
    .argument('[dir]', folderHelp)
    .option('--note <text>', 'a note for the reviewer, such as the commit message')
    .option(...NEW_SKILLS_TEAM)
    .option('--markdown', "print the reviews' impact as a comment for a pull request")
    .option('--quote-queries', "in that comment, quote users' queries instead of counting them")
    .action(async (dir, options) => (await import('./push')).push(dir, options));
  command('diff', 'show how a skills folder differs from the install; exit 0 if equal, 1 if not, 2 on an error')
    .argument('[dir]', folderHelp)
    .option('--team <name>', "expect only this team's skills in the folder (default: the key's team, or all)")
    .option('--json', 'print the differences as JSON')
    .exitOverride(({ exitCode }) => process.exit(exitCode && DIFF_EXIT.failed))
    .action(async (dir, options) => {
      try {
        const isEqual = await (await import('./diff')).diff(dir, options);
        process.exitCode = isEqual ? DIFF_EXIT.equal : DIFF_EXIT.different;
      } catch (error) {
        console.error(error instanceof CommandError ? error.message : error);
        process.exitCode = DIFF_EXIT.failed;
      }
    });
  command('pull', 'write the stable versions into a skills folder')
    .argument('[dir]', folderHelp)
    .option('--team <name>', "add only this team's skills and their dependencies (default: the key's team, or all)")
    .option('--force', 'overwrite local edits that the install has never had as stable')
    .action(async (dir, options) => (await import('./pull')).pull(dir, options));
}
