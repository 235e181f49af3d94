#!/usr/bin/env node
import { prepare } from './prepare.js';

const args = process.argv.slice(2);
const servesBuiltConsole =
  args[0] === 'serve' && !args.some((arg) => ['--dev', '--no-console', '--help', '-h'].includes(arg));

await prepare({ withConsole: servesBuiltConsole });
process.setSourceMapsEnabled(true);
await import(new URL('../dist/cli.main.js', import.meta.url).href);
