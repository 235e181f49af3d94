import path from 'node:path';
import { isBasic, pythonInSandbox, runnerEnvironment } from '@/lib/gateway/runtimes/process';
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

/** What imported code has used, beside libraries. */
interface Used {
  files: string[];
  variables: string[];
  reaches_outside: boolean;
}

interface Loader {
  process: PythonProcess;
  /** The files outside any version that its imports have read. A module runs once, so they count for each later class too. */
  otherFiles: Set<string>;
  /** Its imports have read a secret, or asked a service or a program. */
  isUnrepeatable: boolean;
}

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

/** Which variables an import gets. A secret is there by name only, since a class that reads one is never cached. */
export function describeVariables(secrets: string[], skillEnv: string[]): string {
  const env = Object.entries(runnerEnvironment(secrets, skillEnv));
  return JSON.stringify(env.map(([name, value]) => (isBasic(name) ? `${name}=${value}` : name)).sort());
}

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
  private readonly loaders = new Map<string, Loader>();

  constructor(private readonly context: ScanContext) {}

  /** The class's place is no part of the key, so an edit of the manifest imports nothing again. */
  read(request: ClassRequest): Promise<ClassInfo> {
    const { cache, disk } = this.context;
    const { place, code, ...given } = request;
    return cache.remember(JSON.stringify([given, code.module, code.importRoots]), () => {
      disk.trace.note('variables', given.secrets.join());
      disk.trace.note('python', '');
      // An environment with the skill's packages may have been installed again.
      if (path.isAbsolute(given.python)) disk.trace.note('stamp', given.python);
      for (const file of given.paths) disk.trace.note('content', file);
      return this.importClass(request);
    });
  }

  private async importClass(request: ClassRequest): Promise<ClassInfo> {
    const { code, className, root, place } = request;
    const seconds = this.context.importSeconds ?? IMPORT_SECONDS;
    const { module, importRoots: import_roots } = code;
    const question = { module, class_name: className, root, import_roots, keys: [...KNOWN_KEYS], seconds };
    const answer = await this.loaderFor(request)
      .then(async (loader) => {
        const { used, ...rest } = await loader.process.ask<ClassAnswer & { used: Used }>(
          question,
          seconds * 1000 + GRACE_MS,
        );
        this.traceUse(loader, used, request);
        return rest;
      })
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
    for (const { process } of this.loaders.values()) process.stop();
    this.loaders.clear();
  }

  private traceUse(
    loader: Loader,
    { files, variables, reaches_outside }: Used,
    { paths, secrets }: ClassRequest,
  ): void {
    const { disk, skillEnv } = this.context;
    const env = runnerEnvironment(secrets, skillEnv);
    loader.isUnrepeatable ||= reaches_outside || variables.some((name) => Object.hasOwn(env, name) && !isBasic(name));
    if (loader.isUnrepeatable) disk.trace.markIncomplete();
    for (const file of files) if (!paths.includes(file)) loader.otherFiles.add(file);
    for (const file of loader.otherFiles) disk.trace.note('stamp', file);
  }

  private async loaderFor({ python, code, secrets, paths, network }: ClassRequest): Promise<Loader> {
    const { context } = this;
    const { command, read } = context.sandbox
      ? await pythonInSandbox(python, context.python)
      : { command: python, read: [] };
    const sandbox = sandboxWith(context.sandbox, { read: [...read, ...paths], network });
    const key = JSON.stringify([command, code.importRoots, secrets, sandbox]);
    if (!this.loaders.has(key) && this.loaders.size >= MAX_PROCESSES) this.close();
    const env = runnerEnvironment(secrets, context.skillEnv);
    return getOrCreate(this.loaders, key, () => ({
      process: startLoader(command, env, sandbox),
      otherFiles: new Set(),
      isUnrepeatable: false,
    }));
  }
}
