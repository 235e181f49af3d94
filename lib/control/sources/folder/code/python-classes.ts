import { pythonInSandbox, runnerEnvironment } from '@/lib/gateway/runtimes/process';
import type { PythonProcess } from '@/lib/platform/python-process';
import { sandboxWith } from '@/lib/platform/sandbox';
import { getOrCreate } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import type { EntryPoint, ScanContext } from '../context';
import { KNOWN_KEYS } from '../fields/aliases';
import { closestWord } from '../parsing/spelling';
import { didYouMean, LoadError, type Position, quote } from '../problems';
import { startLoader } from './python-modules';

interface ClassInfo {
  attributes: JsonObject;
  docstring: string;
  can_execute: boolean;
  falls_back: boolean;
}

type ClassAnswer = ClassInfo | { classes: string[] } | { error: string; file: string | null; line: number | null };

interface ClassRequest {
  python: string;
  code: EntryPoint;
  className: string;
  root: string;
  /** The version's files, which are all that a sandbox shows of the project. */
  paths: string[];
  network: boolean;
  secrets: string[];
  /** The manifest's entry. */
  place: Position;
}

const IMPORT_SECONDS = 20;
/** Python stops a slow import itself, and names the line. The extra time is for an import that it cannot interrupt. */
const GRACE_MS = 10_000;
const MAX_PROCESSES = 4;

function remedyFor(error: string): Message {
  if (error.startsWith('ModuleNotFoundError')) return msg('remedy.list_python_package');
  if (error.startsWith('KeyError')) return msg('remedy.list_variable');
  return msg('remedy.fix_import');
}

/**
 * Imports classes. Those with the same interpreter, path and secrets share a process, and so their heavy imports. In a
 * sandbox they must also have the same files.
 */
export class PythonClasses {
  private readonly processes = new Map<string, PythonProcess>();

  constructor(private readonly context: ScanContext) {}

  async read(request: ClassRequest): Promise<ClassInfo> {
    const { code, className, root, place } = request;
    const seconds = this.context.importSeconds ?? IMPORT_SECONDS;
    const { module, importRoots: import_roots } = code;
    const question = { module, class_name: className, root, import_roots, keys: [...KNOWN_KEYS], seconds };
    const answer = await this.processFor(request)
      .then((loader) => loader.ask<ClassAnswer>(question, seconds * 1000 + GRACE_MS))
      .catch((error) => ({ error: messageOf(error), file: null, line: null }));

    if ('error' in answer) {
      const { error, file, line } = answer;
      const message = line
        ? msg('code.import_failed_at_line', { module: String(module), line, cause: error })
        : msg('code.import_failed', { module: String(module), cause: error });
      throw new LoadError(file ? { file, line } : place, message, remedyFor(error));
    }
    if ('classes' in answer) {
      const meant = closestWord(className, answer.classes);
      const remedy = meant
        ? didYouMean(meant)
        : msg('remedy.available_classes', { classes: answer.classes.join(', ') || 'none' });
      throw new LoadError(place, msg('code.no_such_class', { module: String(module), name: quote(className) }), remedy);
    }
    if (answer.can_execute) return answer;
    throw new LoadError(place, msg('code.no_execute', { name: className }), msg('remedy.define_execute'));
  }

  close(): void {
    for (const process of this.processes.values()) process.stop();
    this.processes.clear();
  }

  private async processFor({ python, code, secrets, paths, network }: ClassRequest): Promise<PythonProcess> {
    const { context } = this;
    const { command, read } = context.sandbox
      ? await pythonInSandbox(python, context.python)
      : { command: python, read: [] };
    const sandbox = sandboxWith(context.sandbox, { read: [...read, ...paths], network });
    const key = JSON.stringify([command, code.importRoots, secrets, sandbox]);
    if (!this.processes.has(key) && this.processes.size >= MAX_PROCESSES) this.close();
    const env = runnerEnvironment(secrets, context.skillEnv);
    return getOrCreate(this.processes, key, () => startLoader(command, env, sandbox));
  }
}
