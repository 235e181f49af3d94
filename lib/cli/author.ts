import type { Command } from 'commander';

export function addAuthorCommands(_program: Command): void {}
