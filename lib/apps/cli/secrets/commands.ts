import { type Command, Option } from 'commander';

const TEAM = ['--team <team>', "this team's secret, and not the install's"] as const;

export function addSecretCommands(program: Command): void {
  const secrets = program.command('secrets').description('store the secrets that skills read, or change their key');
  const remote = (name: string, description: string): Command =>
    secrets
      .command(name)
      .helpGroup('On a running install, with its key in SKILLOPS_KEY:')
      .description(description)
      .addOption(new Option('--url <url>', 'the install (default: the one on this machine)').env('SKILLOPS_URL'))
      .option('--json', 'print the answer as JSON');

  remote('set', 'store a secret; its value is read from stdin, or typed without being shown')
    .argument('<name>', 'such as SHOP_API_KEY')
    .option(...TEAM)
    // Commander's own error would not say where the value goes.
    .allowExcessArguments()
    .action(async (_, options, { args }) => (await import('./remote')).setSecret(args, options));
  remote('list', 'list the secrets, what uses them, and those that are missing').action(async (options) =>
    (await import('./remote')).listSecrets(options),
  );
  remote('remove', 'remove a secret, and say what used it')
    .argument('<name>')
    .option(...TEAM)
    .action(async (name, options) => (await import('./remote')).removeSecret(name, options));
  secrets
    .command('change-key')
    .description("encrypt everything under a new key; run it with the server's settings")
    .option('--discard-unreadable', 'give up whatever was encrypted under a key that is lost')
    .action(async (options) => (await import('./change-key')).runChangeKey(options));
}
