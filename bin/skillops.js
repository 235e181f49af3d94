#!/usr/bin/env node
import { prepare } from './prepare.js';

const args = process.argv.slice(2);
const roles = args.flatMap((arg, index) => (args[index - 1] === '--role' || arg.startsWith('--role=') ? arg : []));
const servesBuiltConsole =
  args[0] === 'serve' &&
  !args.some((arg) => ['--dev', '--no-console', '--help', '-h'].includes(arg)) &&
  (!roles.length || roles.join().includes('control'));

// A server's child runs what its parent built, even if the source has changed since.
if (!args.includes('--child')) await prepare({ withConsole: servesBuiltConsole });
// Source maps cost a server 25 MB, so its log reads them only when it has a stack to show.
process.setSourceMapsEnabled(args[0] !== 'serve');
await import(new URL('../dist/cli.main.js', import.meta.url).href);
