import { randomUUID } from 'node:crypto';
import { runnerEnvironment } from '@/lib/gateway/runtimes/process';
import { PythonProcess } from '@/lib/platform/python-process';
import type { Sandbox } from '@/lib/platform/sandbox';
import { getOrCreate } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { InputTrace } from '../cache/trace';
import { LoadError, notUtf8 } from '../problems';

/** Text in code that may name a file. `<here>` is the module's own file, and `*` is known only at run time. */
export interface PathMention {
  path: string;
  line: number;
  /** The code builds or opens it as a path. Only then may it name a folder: `"data"` alone is just a word. */
  is_path: boolean;
}

export interface PythonImport {
  module: string;
  /** The number of leading dots. */
  level: number;
  names: string[];
  line: number;
  /** The import always runs, and nothing catches its failure. */
  certain: boolean;
  /** Where the interpreter finds it when no folder of the project is on its path. */
  origin: 'standard' | 'installed' | null;
}

interface ModuleInfo {
  imports: PythonImport[];
  mentions: PathMention[];
  /** What the module adds to `sys.path`, written as mentions are. */
  search_paths: string[];
  variables: { name: string; line: number }[];
  /** Its top-level variables that hold state. */
  state: { name: string; line: number }[];
  /** Its top-level names. */
  defined: string[];
}

export type ModuleAnswer = ModuleInfo | { error: string; line: number | null };

const READ_TIMEOUT_MS = 60_000;
/** What Python says of a file in UTF-16, or in a code page that the file does not declare. */
const WRONG_ENCODING = /contain null bytes|'utf-8' codec can't decode/;

export const startLoader = (
  python: string | null,
  env = runnerEnvironment([], []),
  sandbox?: Sandbox | null,
): PythonProcess => new PythonProcess('skillops_loader', python ?? 'python3', env, sandbox);

export const definesRun = ({ defined }: ModuleInfo): boolean => defined.includes('run') || defined.includes('*');

/** Parses each Python file once in a scan, with the interpreter that will run it. */
export class PythonModules {
  private readonly process: PythonProcess;
  private readonly facts = new Map<string, Promise<ModuleInfo>>();

  constructor(
    python: string | null,
    private readonly trace: InputTrace,
  ) {
    this.process = startLoader(python);
  }

  read(file: string): Promise<ModuleInfo> {
    this.trace.note('content', file);
    this.trace.note('python', '');
    const facts = getOrCreate(this.facts, file, async () => {
      const answer = await this.process.ask<ModuleAnswer>({ file }, READ_TIMEOUT_MS).catch((error) => {
        throw new LoadError({ file }, msg('common.sentence', { text: messageOf(error) }), msg('remedy.install_python'));
      });
      if (!('error' in answer)) return answer;
      const { error: cause, line } = answer;
      if (WRONG_ENCODING.test(cause)) throw notUtf8({ file, line });
      throw new LoadError({ file, line }, msg('code.python_syntax_error', { cause }), msg('remedy.fix_line'));
    });
    return facts.catch((error) => {
      this.trace.markIncomplete();
      throw error;
    });
  }

  /** A hash of the interpreter and its installed packages. If Python gives no answer, it matches no other. */
  describeInterpreter(): Promise<string> {
    return this.process.ask<{ interpreter: string }>({}, READ_TIMEOUT_MS).then(
      ({ interpreter }) => interpreter,
      () => randomUUID(),
    );
  }

  close(): void {
    this.process.stop();
  }
}
