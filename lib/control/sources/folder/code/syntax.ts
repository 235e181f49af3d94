import path from 'node:path';
import { type BuildFailure, build, type Loader, stop } from 'esbuild';
import pLimit from 'p-limit';
import type { PythonProcess } from '@/lib/platform/python-process';
import { withTimeout } from '@/lib/util/async';
import { exportsRun } from './node-code';
import { definesRun, type ModuleAnswer, startLoader } from './python-modules';

/** A file's first syntax error or, if it has none, whether it could be a handler. */
export type SyntaxResult = { error: string; line: number | null } | { hasRun: boolean };

export const SOURCE_FILES = { node: /\.[cm]?[jt]sx?$/, python: /\.py$/ };
const TIMEOUT_MS = 30_000;

/** Each check may start an interpreter, and every pause in an author's typing asks for one. */
const limit = pLimit(2);

async function checkNode(file: string, contents: Uint8Array): Promise<SyntaxResult> {
  try {
    // Without bundling, no import is followed, so nothing on the server's disk is read.
    const building = build({
      stdin: { contents, loader: path.extname(file).replace(/^\.[cm]?/, '') as Loader },
      tsconfigRaw: '{}',
      format: 'esm',
      target: 'node20',
      metafile: true,
      write: false,
      logLevel: 'silent',
    });
    const { metafile } = (await withTimeout(TIMEOUT_MS, building)) ?? {};
    if (!metafile) throw new Error('timeout');
    return { hasRun: exportsRun(Object.values(metafile.outputs).flatMap(({ exports }) => exports)) };
  } catch (error) {
    const [first] = (error as Partial<BuildFailure>).errors ?? [];
    if (first?.location) return { error: first.text, line: first.location.line };
    // The compiler's process has died or is stuck. After `stop`, the next build starts a new one.
    await stop();
    throw error;
  }
}

async function checkPython(parser: PythonProcess, file: string, bytes: Uint8Array): Promise<SyntaxResult> {
  const answer = await parser.ask<ModuleAnswer>(
    { file, base64_source: Buffer.from(bytes).toString('base64') },
    TIMEOUT_MS,
  );
  return 'error' in answer ? answer : { hasRun: definesRun(answer) };
}

/**
 * Parses files with the compiler or interpreter that would run them, and runs none of their code. A file that could
 * not be checked, as when Python is not installed, gives null.
 */
export function checkSyntax(
  files: { path: string; bytes: Uint8Array }[],
  python: string | null,
): Promise<(SyntaxResult | null)[]> {
  return limit(async () => {
    const parser = startLoader(python);
    const results: (SyntaxResult | null)[] = [];
    for (const { path: file, bytes } of files) {
      const check = SOURCE_FILES.python.test(file) ? checkPython(parser, file, bytes) : checkNode(file, bytes);
      results.push(await check.catch(() => null));
    }
    parser.stop();
    return results;
  });
}
