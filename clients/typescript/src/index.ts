import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { newTraceId, Reporter } from './reporter.js';
import { readTool, type ToolList, withOwnNames } from './tools.js';
import {
  type Approval,
  type CallOptions,
  type Conversation,
  type Envelope,
  type FunctionDefinition,
  type Routed,
  type RouteOptions,
  SkillOpsError,
  type Tool,
  type ToolOptions,
  type WrapOptions,
} from './types.js';

export * from './types.js';

const TIMEOUT_MS = 130_000;
const APPROVAL_POLL_MS = 1000;

export class SkillOps {
  private readonly url: string;
  private readonly key: string;
  private readonly thread = new AsyncLocalStorage<Conversation>();
  private readonly local = new Map<string, { definition: FunctionDefinition; run(input: never): Promise<unknown> }>();
  private started?: Reporter;

  constructor({ url = process.env.SKILLOPS_URL || 'http://127.0.0.1:3000', key = process.env.SKILLOPS_KEY } = {}) {
    if (!key) throw new SkillOpsError('unauthenticated', 'Give a key, or set SKILLOPS_KEY.');
    this.url = `${url.trim().replace(/(\/api\/v1)?\/*$/, '')}/api/v1`;
    this.key = key.trim();
  }

  /** Everything that `work` does shares one trace, subject, end user, query and headers. */
  conversation<Result>(
    { trace_id = newTraceId(), subject, user, query, headers }: Conversation,
    work: (traceId: string) => Result,
  ): Result {
    return this.thread.run({ trace_id, subject, user, query, headers }, work, trace_id);
  }

  route(query: string, options: RouteOptions = {}): Promise<Routed> {
    return this.post('/route', { query, ...options });
  }

  /** A skill's failure is in the envelope. Only a refused or lost request throws. */
  execute<Data = unknown>(skill: string, input: unknown = {}, options: CallOptions = {}): Promise<Envelope<Data>> {
    return this.post('/execute', { skill, input, ...options }, TIMEOUT_MS + (options.timeout_ms ?? 0));
  }

  /** Reads the request of a held call. With `wait_ms`, it waits up to that long for the result. */
  async approval<Data = unknown>(id: string, { wait_ms = 0 } = {}): Promise<Approval<Data>> {
    const deadline = performance.now() + wait_ms;
    for (;;) {
      const approval = await this.send<Approval<Data>>('GET', `/approvals/${encodeURIComponent(id)}`);
      const timeLeft = deadline - performance.now();
      if (approval.result || timeLeft <= 0) return approval;
      await sleep(Math.min(timeLeft, APPROVAL_POLL_MS));
    }
  }

  async feedback(
    outcome: 'completed' | 'failed' | 'wrong_skill',
    options: { trace_id?: string; expect_skill?: string } = {},
  ): Promise<void> {
    await this.post('/feedback', { outcome, ...options });
  }

  /** The tools that fit a query or, without one, all that are offered. `format` names the provider that must accept them. */
  async tools(query?: string, { format = 'openai', ...options }: ToolOptions = {}): Promise<Tool[]> {
    // The calls must reach the versions that were listed, so they keep this subject.
    const thread = { ...this.thread.getStore(), ...options };
    const { trace_id = newTraceId(), subject } = thread;
    const { tools, items, parameter_names } = await (query
      ? this.post<ToolList>('/route', { query, ...options, trace_id, format })
      : this.send<ToolList>('GET', `/tools?${new URLSearchParams({ subject: subject ?? trace_id, format })}`));
    const listed = (tools ?? items ?? []).map(readTool);
    // The server has chosen each version as the client does, so later calls are logged with the one that was listed.
    for (const { name } of listed.filter(({ name }) => this.local.has(name))) {
      await this.reporter.untilLoaded();
      this.reporter.functions.show(name, { subject, trace_id });
    }
    return listed.map((tool) => ({
      ...tool,
      execute: (input) =>
        this.conversation({ ...thread, trace_id }, () => this.answer(tool.name, input, parameter_names?.[tool.name])),
    }));
  }

  /** A function of your own that obeys its skill's switch and is logged. A call never waits for SkillOps. */
  wrap<Input, Rest extends unknown[], Result>(
    skill: string,
    run: (input: Input, ...rest: Rest) => Result | Promise<Result>,
    { description = '', parameters = { type: 'object', properties: {} }, ...options }: WrapOptions = {},
  ): (input: Input, ...rest: Rest) => Promise<Result> {
    const { reporter } = this;
    const definition = { name: skill, description, parameters };
    reporter.functions.add(definition, options);
    const wrapped = (input: Input, ...rest: Rest): Promise<Result> =>
      reporter.call(skill, input, options, () => run(input, ...rest));
    this.local.set(skill, { definition, run: wrapped as unknown as (input: Input) => Promise<Result> });
    return wrapped;
  }

  /**
   * The wrapped functions as tools, with the descriptions that are released for this conversation. It answers from
   * memory, so it also works while SkillOps is away.
   */
  async functionTools(): Promise<Tool[]> {
    const { reporter } = this;
    const thread = this.thread.getStore() ?? {};
    await reporter.untilLoaded();
    return [...this.local.values()]
      .filter(({ definition }) => reporter.offers(definition.name))
      .map(({ definition }) => ({
        ...reporter.functions.describe(definition, thread),
        execute: (input) => this.thread.run(thread, () => this.answer(definition.name, input)),
      }));
  }

  /** What `wrap` and the adapters are built on. It starts at the first use. */
  get reporter(): Reporter {
    this.started ??= new Reporter(this.send, () => this.thread.getStore() ?? {});
    return this.started;
  }

  /** How many calls of wrapped functions could not be logged. */
  get dropped(): number {
    return this.started?.dropped ?? 0;
  }

  /** Sends the logs that are still waiting. */
  async close(): Promise<void> {
    await this.started?.close();
  }

  private async answer(name: string, input: unknown, ownNames?: Record<string, string>): Promise<unknown> {
    const local = this.local.get(name);
    if (local)
      return local.run(withOwnNames(input, ownNames) as never).catch((error) => ({
        error: error instanceof Error ? error.message : String(error),
      }));
    const { error, data, approval_id } = await this.execute(name, input);
    return error ? { error: error.message, hint: error.hint, ...(approval_id && { approval_id }) } : data;
  }

  private post<Answer>(path: string, fields: object, timeoutMs?: number): Promise<Answer> {
    const thread = this.thread.getStore();
    const { headers, ...body }: Conversation = { ...thread, ...fields };
    const forwarded = path === '/execute' ? [thread?.headers, headers] : [];
    return this.send('POST', path, JSON.stringify(body), timeoutMs, forwarded);
  }

  private readonly send = async <Answer>(
    method: string,
    path: string,
    body?: string,
    timeoutMs = TIMEOUT_MS,
    forwarded: Conversation['headers'][] = [],
  ): Promise<Answer> => {
    const own = { authorization: `Bearer ${this.key}`, 'content-type': 'application/json' };
    const headers = new Headers();
    for (const some of [...forwarded, own])
      for (const [name, value] of Object.entries(some ?? {})) headers.set(name, value);
    const response = await fetch(this.url + path, {
      method,
      body,
      headers,
      signal: AbortSignal.timeout(timeoutMs),
    }).catch((error) => {
      throw new SkillOpsError('unreachable', `No answer from ${this.url}: ${error.cause?.code ?? error.message}`);
    });
    const answer = (await response.json().catch(() => null)) as (Answer & { code?: string; detail?: string }) | null;
    if (response.ok && answer) return answer;
    const retryAfter = Number(response.headers.get('retry-after')) || undefined;
    throw new SkillOpsError(
      answer?.code ?? 'unexpected',
      answer?.detail ?? `HTTP ${response.status}`,
      response.status,
      retryAfter,
    );
  };
}
