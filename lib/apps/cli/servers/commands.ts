import { type Command, Option } from 'commander';

export function addServerCommands(program: Command): void {
  program
    .command('servers')
    .helpGroup('On a running install, with its key in SKILLOPS_KEY:')
    .description('add the MCP servers that another program has')
    .command('import')
    .description("show the servers in an MCP client's file, such as .mcp.json, and add them when you agree")
    .argument('<file>')
    .option('--only <names...>', 'only these servers, even if the file has switched them off')
    .option('--preview', 'only show them')
    .option('--yes', 'do not ask; their commands will run on the SkillOps server')
    .option('--team <team>', 'the team that gets the servers and their secrets')
    .addOption(new Option('--url <url>', 'the install (default: the one on this machine)').env('SKILLOPS_URL'))
    .option('--json', 'print the answer as JSON')
    .action(async (file, options) => (await import('./import')).importServers(file, options));
}
