import { MessageError } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import type { Problem } from './schema';

/** `file` is absolute until the scan ends. Without `line`, the whole file is meant. */
export interface Position {
  file: string;
  line?: number | null;
}

/** Something that stops a skill from loading. */
export class LoadError extends MessageError {
  constructor(
    readonly place: Position,
    reason: Message,
    readonly remedy?: Message,
  ) {
    super(reason);
  }
}

export const notUtf8 = (place: Position): LoadError =>
  new LoadError(place, msg('folder.not_utf8'), msg('remedy.save_as_utf8'));

export const isError = ({ severity }: Pick<Problem, 'severity'>): boolean => severity === 'error';

export const didYouMean = (name: string): Message => msg('common.did_you_mean', { name });

/** Collects the problems of one skill, or of files that belong to none. */
export class Reporter {
  readonly problems: Omit<Problem, 'skill'>[] = [];
  private readonly seen = new Set<string>();

  constructor(public skill: string | null = null) {}

  get failed(): boolean {
    return this.problems.some(isError);
  }

  error(place: Position, message: Message, remedy?: Message): void {
    this.add('error', place, message, remedy);
  }

  warn(place: Position, message: Message, remedy?: Message): void {
    this.add('warning', place, message, remedy);
  }

  /** Records what was thrown while `file` was being read. */
  caught(error: unknown, file: string, severity: Problem['severity'] = 'error'): void {
    if (error instanceof LoadError) this.add(severity, error.place, error.reason, error.remedy);
    else this.add(severity, { file }, msg('folder.unreadable', { cause: reasonOf(error) }));
  }

  add(
    severity: Problem['severity'],
    { file, line = null }: Position,
    message: Message,
    remedy: Message | null = null,
  ): void {
    const key = `${file}\0${message}`;
    if (!this.seen.has(key)) this.problems.push({ file, line, severity, message, remedy });
    this.seen.add(key);
  }
}

/** A problem on one line, in the `file:line:` form that editors and terminals link. */
export function formatProblem({ file, line, severity, message, remedy }: Problem): string {
  const text = `${file}${line ? `:${line}` : ''}: ${severity}: ${message}${remedy ? ` ${remedy}` : ''}`;
  return text.replace(/\s*\p{Cc}[\s\p{Cc}]*/gu, ' ');
}

/** A value as a message shows it. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? String(value);
  return text.length > 140 ? `${text.slice(0, 140)}…` : text;
}
