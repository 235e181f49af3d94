// The wrapped functions' descriptions: what the code says, what is released, and what each subject's model was shown.
import { createHash } from 'node:crypto';
import { type FunctionDefinition, type FunctionOptions, SkillOpsError, type Thread } from './types.js';

type Post = <Answer>(path: string, body: object) => Promise<Answer>;
type ReleasedText = Omit<FunctionDefinition, 'name'> & { version: string };

interface Released {
  name: string;
  offered: boolean;
  stable: ReleasedText | null;
  rollout: { id: string; seed: string; percent: number; candidate: ReleasedText } | null;
}

const FUNCTIONS_PER_REQUEST = 100;
const MAX_REMEMBERED = 100_000;
const HOLDS_SCHEMAS = ['properties', '$defs', 'definitions'];
const HOLDS_VALUES = ['enum', 'const', 'default', 'examples'];

export const warn = (message: string): void => process.emitWarning(message, 'SkillOpsWarning');
const subjectOf = ({ subject, trace_id }: Thread): string | undefined => subject ?? trace_id;
const keyOf = (name: string, thread: Thread): string => `${name}\0${subjectOf(thread) ?? ''}`;
const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const bucketOf = (seed: string, subject: string): number =>
  (createHash('sha256').update(`${seed}\0${subject}`).digest().readUInt32BE() / 2 ** 32) * 100;

/** The code's own schema, with the descriptions that the released schema has in the same places. */
function withDescriptions(own: unknown, released: unknown): unknown {
  if (Array.isArray(own) && Array.isArray(released) && own.length === released.length)
    return own.map((item, index) => withDescriptions(item, released[index]));
  if (!isRecord(own) || !isRecord(released)) return own;
  const { description, ...rules } = own;
  const entries = Object.entries(rules).map(([key, value]) => {
    const other = released[key];
    if (!HOLDS_SCHEMAS.includes(key) || !isRecord(value))
      return [key, HOLDS_VALUES.includes(key) ? value : withDescriptions(value, other)];
    const inner = Object.entries(value).map(([name, schema]) => [name, withDescriptions(schema, Object(other)[name])]);
    return [key, Object.fromEntries(inner)];
  });
  // OpenAI's strict mode refuses a description beside a reference.
  const isDescribed = released.description !== undefined && (!own.$ref || description !== undefined);
  return { ...Object.fromEntries(entries), ...(isDescribed && { description: released.description }) };
}

export class Functions {
  readonly names = new Set<string>();
  readonly unproposed: object[] = [];
  private released = new Map<string, Released>();
  private loadedFor = '';
  private readonly shown = new Map<string, { version: string; rollout_id?: string }>();

  /** Only a name's first form is proposed, because code may wrap it again for each request. */
  add(definition: FunctionDefinition, { propose = true, fields }: FunctionOptions): void {
    const isNew = !this.names.has(definition.name);
    this.names.add(definition.name);
    if (!isNew || !propose || !definition.description) return;
    try {
      this.unproposed.push(JSON.parse(JSON.stringify({ ...definition, ...fields })));
    } catch (error) {
      warn(`${definition.name} was not proposed: ${error}`);
    }
  }

  isOffered(name: string): boolean {
    return this.released.get(name)?.offered ?? true;
  }

  /** Chooses the version for this conversation, and keeps the choice for the log. */
  show(name: string, thread: Thread): ReleasedText | null {
    const { stable = null, rollout: running } = this.released.get(name) ?? {};
    const [subject, key] = [subjectOf(thread), keyOf(name, thread)];
    const rollout = subject === undefined ? null : running;
    const text = rollout && bucketOf(rollout.seed, subject ?? '') < rollout.percent ? rollout.candidate : stable;
    this.shown.delete(key);
    if (text) this.shown.set(key, { version: text.version, rollout_id: rollout?.id });
    if (this.shown.size > MAX_REMEMBERED) this.shown.delete(this.shown.keys().next().value ?? '');
    return text;
  }

  describe(own: FunctionDefinition, thread: Thread): FunctionDefinition {
    const text = this.show(own.name, thread);
    if (!text) return own;
    const parameters = withDescriptions(own.parameters, text.parameters) as FunctionDefinition['parameters'];
    return { name: own.name, description: text.description, parameters };
  }

  logFields(name: string, thread: Thread): object | undefined {
    return this.shown.get(keyOf(name, thread));
  }

  async load(post: Post, revision: number): Promise<void> {
    const names = [...this.names];
    if (this.loadedFor === `${revision} ${names.length}`) return;
    const answer = await post<{ revision: number; functions: Released[] }>('/functions/texts', { names });
    this.released = new Map(answer.functions.map((one) => [one.name, one]));
    this.loadedFor = `${answer.revision} ${names.length}`;
  }

  async propose(post: Post): Promise<void> {
    while (this.unproposed.length) {
      const functions = this.unproposed.slice(0, FUNCTIONS_PER_REQUEST);
      try {
        const { refused } = await post<{ refused: { name: string; message: string }[] }>('/functions', { functions });
        for (const { name, message } of refused) warn(`${name} was not proposed: ${message}`);
      } catch (error) {
        if (!(error instanceof SkillOpsError && [400, 403, 413].includes(error.status))) throw error;
        warn(`No function was proposed: ${error.message}`);
      }
      this.unproposed.splice(0, functions.length);
    }
  }
}
