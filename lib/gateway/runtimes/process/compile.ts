import { createRequire } from 'node:module';
import path from 'node:path';
import { packagePath, programPath } from '@/lib/platform/paths';
import { type Sandbox, sandboxWith } from '@/lib/platform/sandbox';
import type { BundledHandler } from './bundle';
import { runnerEnvironment } from './environment';
import { runProgram } from './run-program';
import { cacheKey, isUnmodified, writeFileAtomically } from './unpack';

/** Raise this when the compiled form changes, so that older output is not reused. */
const REVISION = 1;

/** Wherever Node may look for esbuild, and esbuild for its program. */
function compilerFiles(): string[] {
  const placesOf = (name: string, from: NodeJS.Require) =>
    (from.resolve.paths(name) ?? []).map((folder) => path.join(folder, name));
  const ours = createRequire(packagePath('package.json'));
  const its = createRequire(ours.resolve('esbuild'));
  return [...placesOf('esbuild', ours), ...placesOf('@esbuild', its)];
}

/** An import, a link in a package or a `tsconfig.json` can name any file, so the compiler sees only what the runner will. */
async function bundleIn(sandbox: Sandbox, ...args: string[]): Promise<BundledHandler> {
  const output = await runProgram([process.execPath, programPath('bundle'), ...args], {
    failure: 'The handler could not be compiled',
    env: runnerEnvironment([], []),
    sandbox: sandboxWith(sandbox, { read: compilerFiles() }),
    keep: Infinity,
  });
  const answer: BundledHandler | { error: string } = JSON.parse(output);
  if ('error' in answer) throw new Error(answer.error);
  return answer;
}

/** Compiles a handler, once, into a file beside it, from where Node finds the same packages. */
export async function compile(root: string, entry: string, sandbox: Sandbox | null): Promise<string> {
  const key = cacheKey(REVISION, root, ...(sandbox ? ['sandbox'] : []));
  const stem = path.join(root, path.dirname(entry), `.compiled-${key}`);
  const [esm, cjs] = [`${stem}.mjs`, `${stem}.cjs`];
  for (const file of [esm, cjs]) if (await isUnmodified(file)) return file;

  const { code, isCommonJs } = sandbox
    ? await bundleIn(sandbox, root, entry, stem)
    : await (await import('./bundle')).bundleHandler(root, entry, stem);
  await writeFileAtomically(isCommonJs ? cjs : esm, code);
  return isCommonJs ? cjs : esm;
}
