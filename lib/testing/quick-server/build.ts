import { cpSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { packagePath } from '@/lib/platform/paths';
import { run } from '../cli';

const OPTIONS: BuildOptions = { absWorkingDir: packagePath(), bundle: true, platform: 'node', logLevel: 'error' };

/** A cached script has no `import.meta`. */
const BANNER = `'use strict';
const __fileUrl = require('node:url').pathToFileURL(__filename).href;
const __resolve = (name) => require('node:url').pathToFileURL(require.resolve(name)).href;`;

/** The entry ends in a top-level `await`, which a CommonJS bundle cannot have. */
const wrapAwait: Plugin = {
  name: 'wrap-await',
  setup: ({ onLoad }) =>
    onLoad({ filter: /cli\.main\.ts$/ }, (file) => ({
      contents: readFileSync(file.path, 'utf8').replace(/^try \{.*/ms, '(async () => {$&})();'),
      loader: 'ts',
    })),
};

/** Bundles `skillops` with its packages and compiles it ahead, which halves the processor time of a start. */
export async function buildQuickServer(folder: string): Promise<void> {
  await build({
    ...OPTIONS,
    entryPoints: ['lib/apps/cli/cli.main.ts'],
    plugins: [wrapAwait],
    outfile: path.join(folder, 'bundle.cjs'),
    // These packages read files of their own at run time.
    external: ['@electric-sql/pglite', 'esbuild', 'fs-native-extensions', 'jsonc-parser', 'next'],
    // A cached script has no `import()`.
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__fileUrl', 'import.meta.resolve': '__resolve' },
    banner: { js: BANNER },
    // Every start reads the whole text. Names stay, for stack traces.
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'none',
  });
  const launcher = path.join(folder, 'launcher.cjs');
  cpSync(packagePath('lib/testing/quick-server/launcher.cjs'), launcher);
  await run(process.execPath, [launcher, '--help']);
}

/** Tests start this MCP server dozens of times, and a bundle starts several times faster than `tsx`. */
export async function buildUpstream(folder: string): Promise<void> {
  await build({ ...OPTIONS, entryPoints: ['lib/testing/upstream.ts'], outfile: path.join(folder, 'upstream.cjs') });
}
