/** The kinds of thing that a result can depend on. `inputs.ts` says how the state of each is found. */
export type InputKind =
  | 'content'
  | 'size'
  | 'list'
  | 'entry'
  | 'stem'
  | 'realPath'
  | 'stamp'
  | 'isSkill'
  | 'classFolder'
  | 'listed'
  | 'variables'
  | 'python';

/** A kind and its subject, such as `content /app/skills/refund/handler.ts`. */
export type ScanInput = `${InputKind} ${string}`;

export interface Recording {
  inputs: Set<ScanInput>;
  /** False if the work also depended on something that no input stands for. */
  isComplete: boolean;
}

export function partsOf(input: ScanInput): [InputKind, string] {
  const space = input.indexOf(' ');
  return [input.slice(0, space) as InputKind, input.slice(space + 1)];
}

/** Notes what a piece of work looks at. Skills load one at a time, so the open recordings all belong to one skill. */
export class InputTrace {
  private readonly open: Recording[] = [];

  get isRecording(): boolean {
    return this.open.length > 0;
  }

  note(kind: InputKind, subject: string): void {
    for (const { inputs } of this.open) inputs.add(`${kind} ${subject}`);
  }

  /** Keeps the result of the current work out of the cache. */
  markIncomplete(): void {
    for (const recording of this.open) recording.isComplete = false;
  }

  async record<Result>(work: () => Promise<Result>): Promise<[Result, Recording]> {
    const recording: Recording = { inputs: new Set(), isComplete: true };
    this.open.push(recording);
    try {
      return [await work(), recording];
    } finally {
      this.open.pop();
    }
  }
}
