import { isObject, type JsonObject } from '@/lib/util/json';
import type { Message } from '@/lib/util/message';
import { LoadError, type Position } from '../problems';

export type PathKey = string | number;

/** The keys that lead to a value from the top of its file. */
export interface KeyPath {
  file: string;
  keys: PathKey[];
}

/** A parsed value that knows the file and line of each of its parts. */
export class SourceNode {
  constructor(
    readonly value: unknown,
    private readonly locate: (keys: PathKey[]) => Position,
    /** Null for a value that was not read from text. */
    readonly address: KeyPath | null,
  ) {}

  get place(): Position {
    return this.locate([]);
  }

  at(key: PathKey): SourceNode {
    const holder = Object(this.value) as JsonObject;
    const address = this.address && { ...this.address, keys: [...this.address.keys, key] };
    const value = Object.hasOwn(holder, key) ? holder[key] : undefined;
    return new SourceNode(value, (keys) => this.locate([key, ...keys]), address);
  }

  error(reason: Message, remedy?: Message): LoadError {
    return new LoadError(this.place, reason, remedy);
  }

  /** Another value at the same position. */
  with(value: unknown): SourceNode {
    return new SourceNode(value, this.locate, this.address);
  }

  /** The value with the line of each of its parts, which is all that a reader can learn from it. */
  describe(): string {
    const lines = (node: SourceNode): unknown => [
      node.place.line,
      ...[...node.items(), ...node.entries().map(([, inner]) => inner)].map(lines),
    ];
    return JSON.stringify([this.value, this.address, lines(this)]);
  }

  items(): SourceNode[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.at(index)) : [];
  }

  entries(): [string, SourceNode][] {
    return isObject(this.value) ? Object.keys(this.value).map((key) => [key, this.at(key)]) : [];
  }
}

/** Marks a file that SkillOps wrote. Its values are already in their final form. */
export const EXPORT_KEY = 'skillops-export';

export const lineAt = (text: string, offset: number) => text.slice(0, offset).split('\n').length;

/** A value that was not read from text, so all its parts have one position. */
export function sourceOf(value: unknown, place: Position): SourceNode {
  return new SourceNode(value, () => place, null);
}
