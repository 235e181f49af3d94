// npm runs this before it packs, and so too when it installs SkillOps from a git URL.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { prepare, root } from './prepare.js';

const hasInstalled = /^(install|ci)$/.test(process.env.npm_command ?? '');
await prepare({
  withConsole: true,
  isInstalled: hasInstalled && existsSync(path.join(root, 'node_modules/.bin/prisma')),
});
