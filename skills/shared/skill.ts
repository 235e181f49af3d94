/** The second argument of `run`, `validate` and `fallback`. */
export interface Context {
  /** Gives the data of a skill listed under `dependencies`, or throws its error. */
  call<Data>(skill: string, input: object): Promise<Data>;
  log(...values: unknown[]): void;
  /** Aborted when the call runs out of time. Pass it to `fetch`. */
  signal: AbortSignal;
  traceId: string;
  idempotencyKey: string | null;
  shared: Record<string, unknown>;
  dataDir: string;
}

/** The model sees `code` as `error.reason`, and `hint` as what to do next. Any error with these fields will do. */
export class SkillError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}
