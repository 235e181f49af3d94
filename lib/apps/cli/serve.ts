import { type Command, InvalidArgumentError, Option } from 'commander';
import { SERVER_ROLES, type ServeOptions, type ServerRole } from '@/lib/apps/server/roles';
import { isCheckout } from '@/lib/platform/paths';
import { readSettings } from '@/lib/platform/settings';

const MAX_WORKERS = 64;

function roles(text: string, earlier: ServerRole[] = []): ServerRole[] {
  const given = text.split(',').map((name) => SERVER_ROLES.find((role) => role === name.trim()));
  if (given.every((role) => role !== undefined)) return [...earlier, ...given];
  throw new InvalidArgumentError('Give gateway, control or worker, or several with commas between them.');
}

function workers(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_WORKERS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MAX_WORKERS}.`);
}

export function addServeCommand(program: Command): void {
  program
    .command('serve')
    .description('run the gateway and the console')
    .option('--strict', 'refuse to start if any skill is broken', false)
    .option('--dev', 'reload the console and release skill folders as they change', false)
    .option('--no-console', 'serve the API alone')
    .option('--role <role>', 'run only gateway, control or worker; several, with commas, share one process', roles)
    .option('--workers <number>', 'how many gateway processes share the port', workers, 1)
    .addOption(new Option('--child <name>').hideHelp())
    .action(async (options: ServeOptions) => {
      const settings = readSettings();
      Object.assign(process.env, { NODE_ENV: options.dev && isCheckout ? 'development' : 'production' });
      const { serve } = await import('@/lib/apps/server/serve');
      await serve(settings, options);
      // Next.js leaves handles open.
      process.exit(0);
    });
}
