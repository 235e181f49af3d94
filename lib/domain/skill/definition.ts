import { z } from 'zod';
import { jsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { KIND_NAMES, KINDS } from './kinds';
import { mcpListingSchema } from './mcp-content';
import { remoteSchema } from './remote';

const texts = z.array(z.string()).default([]);
const optionalText = z.string().nullable().default(null);

/** How to run a version's code. Paths are POSIX and relative to the root of the version's files. */
export const handlerSchema = z.object({
  runtime: z.enum(['node', 'python']),
  entry: z.string(),
  /** A `package.json` or `requirements.txt` that lists what to install. */
  packages: optionalText,
  /** Python: the folders to put on `sys.path`, in order; `.` is the root. */
  import_roots: texts,
  /** Python: the dotted name that `entry` is imported under, found through `import_roots`. */
  module: optionalText,
  /** Python: a class to build with `registry=`, in place of a `run` function. */
  class_name: optionalText,
  /** The class has a `fallback_execute` of its own, and its author counts on it after a timeout. */
  falls_back: z.boolean().default(false),
});

export const flowStepSchema = z.object({
  id: z.string(),
  skill: z.string(),
  /** An object whose strings may hold `${...}`, or one expression that gives the whole object. */
  input: z.union([jsonObject, z.string()]).default({}),
  when: optionalText,
  /** The step is queued in its turn, and runs only after the flow has succeeded. */
  after_commit: z.boolean().default(false),
});
export type FlowStep = z.infer<typeof flowStepSchema>;

/** The one form that every kind of skill folder is read into. It is stored, so a new field needs a default. */
export const definitionSchema = z.object({
  name: z.string(),
  /** As the author typed it. If the number is taken, the registry picks another. */
  version: z.string().default('1.0.0'),
  kind: z.enum(KIND_NAMES),
  summary: optionalText,
  description: z.string(),
  tags: texts,
  group: optionalText,
  owner: optionalText,
  triggers: texts,
  non_triggers: texts,
  humanized_params: z.unknown().default(null),
  example: z.unknown().default(null),
  /** JSON Schema 2020-12 for an object. */
  parameters: jsonObject.default({ type: 'object', properties: {} }),
  /** JSON Schema 2020-12. */
  returns: jsonObject.nullable().default(null),
  read_only: z.boolean().default(false),
  idempotent: z.boolean().default(false),
  side_effects: texts,
  preconditions: texts,
  success_criteria: texts,
  dependencies: texts,
  undo: optionalText,
  fallback: optionalText,
  fallback_message: optionalText,
  timeout_ms: z.int().min(1).max(3_600_000).default(10_000),
  memory_mb: z.int().min(16).max(65_536).default(256),
  /** Calls at once on each server. More wait in a bounded queue. */
  max_concurrency: z.int().min(1).max(256).nullable().default(null),
  secrets: texts,
  steps: z.array(flowStepSchema).default([]),
  /** What a flow answers, with `${...}` in its texts. By default, its last step's result. */
  output: z.unknown().default(null),
  remote: remoteSchema.nullable().default(null),
  /** The Markdown below the frontmatter. */
  instructions: z.string().default(''),
  /** The skill's own folder among the version's files; `.` when it is their root. */
  folder: z.string().default('.'),
  handler: handlerSchema.nullable().default(null),
  // The fields from here on are absent when unset, so that a skill without them keeps its hash.
  /** Kept out of lists and routing. Other skills can still call it. */
  internal: z.boolean().optional(),
  /** How many more attempts a skill that is safe to repeat gets. */
  retries: z.int().min(0).max(10).optional(),
  /** The gap before the first retry. Each later gap is twice as long. */
  retry_delay_ms: z.int().min(1).max(30_000).optional(),
  /** Its code may use the network when it runs in a sandbox. */
  network: z.boolean().optional(),
  /** Holds every call until a person approves it, or the calls for which this rule is true. */
  requires_approval: z.union([z.literal(true), z.string()]).optional(),
  /** The keys of a SKILL.md that are for other tools, such as `license`. An export writes them back. */
  extra_frontmatter: jsonObject.optional(),
  /** What an MCP server lists that no other field holds, such as a tool's icons or a prompt's text. */
  mcp: mcpListingSchema.optional(),
  // The last two are learnt from cases, and only the router reads them.
  /** Queries that this skill should get. */
  routing_examples: z.array(z.string()).optional(),
  /** Queries for which this skill was wrongly chosen. */
  routing_counterexamples: z.array(z.string()).optional(),
});

export type Handler = z.infer<typeof handlerSchema>;
export type Definition = z.infer<typeof definitionSchema>;

/** The fields that can be changed without touching the code. */
export const editableSchema = definitionSchema.omit({
  name: true,
  version: true,
  kind: true,
  folder: true,
  handler: true,
  routing_examples: true,
  routing_counterexamples: true,
});
export const EDITABLE = editableSchema.keyof().options;
export type EditableField = (typeof EDITABLE)[number];
export const isEditable = (field: string): field is EditableField => Object.hasOwn(editableSchema.shape, field);

/** Instructions run no code, so they never write, even without `read_only`. */
export const writes = ({ kind, read_only }: Pick<Definition, 'kind' | 'read_only'>): boolean =>
  KINDS[kind].acts && !read_only;

/** The skills that a call of this one may lead to directly. Steps and the lookups of rules are among the dependencies. */
export const calleesOf = ({ dependencies, undo, fallback }: Definition): string[] => [
  ...new Set([...dependencies, undo ?? [], fallback ?? []].flat()),
];

export const isRepeatable = ({ read_only, idempotent }: Definition): boolean => read_only || idempotent;

/** A version's files by POSIX path. `hash` is the SHA-256 of the bytes, in hex. */
export const fileManifestSchema = z.record(
  z
    .string()
    .max(1024)
    .regex(/^(?!(.*\/)?\.{0,2}(\/|$))[^\0]+$/su, zodMessage(msg('field.path_outside_version'))),
  z.object({ hash: z.string().regex(/^[\da-f]{64}$/), size: z.int().min(0), executable: z.boolean().optional() }),
);
export type FileManifest = z.infer<typeof fileManifestSchema>;

export const MAX_FILES = 2000;
export const MAX_BYTES = 32 * 2 ** 20;

/** A version's content. `hash` covers the definition and the files. */
export interface SkillContent {
  hash: string;
  definition: Definition;
  files: FileManifest;
}

/** Gives the bytes of each file hash asked for. */
export type ReadBlobs = (hashes: string[]) => Promise<Map<string, Uint8Array>>;
