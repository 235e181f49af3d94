// npm runs this before it packs, and so too when it installs SkillOps from a git URL.
import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { prepare, root } from './prepare.js';

// A checkout keeps the chunks of earlier builds, which a running server may still need. A package should not.
if (process.env.npm_command === 'pack') rmSync(path.join(root, 'dist'), { recursive: true, force: true });
const hasInstalled = /^(install|ci)$/.test(process.env.npm_command ?? '');
await prepare({
  withConsole: true,
  isInstalled: hasInstalled && existsSync(path.join(root, 'node_modules/.bin/prisma')),
});
