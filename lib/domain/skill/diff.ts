import { z } from 'zod';
import { codeFiles, deliveredDefinitionFiles, isSameJson } from './content';
import { maskAddress, withoutCredentials } from './credentials';
import { type Definition, definitionSchema, EDITABLE, isRepeatable, type SkillContent } from './definition';
import { LEARNT_FIELDS } from './learnt';
import { httpRemoteOf } from './remote';
import { schemaChangeSchema, schemaChanges } from './schema-changes';

const riskSchema = z.object({
  kind: z.enum([
    'secret',
    'dependency',
    'side_effect',
    'writes',
    'repeatable',
    'unmasked',
    'packages',
    'remote',
    'header',
    'approval',
  ]),
  value: z.string(),
});

export const comparisonSchema = z.object({
  fields: z.array(z.object({ field: z.string(), before: z.unknown(), after: z.unknown() })),
  /** The files that the definition is read from are listed only for an instruction skill, since laptops get those. */
  files: z.array(
    z.object({
      path: z.string(),
      change: z.enum(['added', 'changed', 'removed']),
      /** Set if the file gains or loses its run bit. */
      executable: z.boolean().optional(),
    }),
  ),
  parameters: z.array(schemaChangeSchema),
  returns: z.array(schemaChangeSchema),
  /** What the skill could do afterwards and could not before. */
  risks: z.array(riskSchema),
  breaking: z.boolean(),
});
export type VersionComparison = z.infer<typeof comparisonSchema>;

type VersionBody = Omit<SkillContent, 'hash'>;

const EMPTY: VersionBody = {
  definition: definitionSchema.parse({ name: '', kind: 'instructions', description: '' }),
  files: {},
};
/** The fields by which a model or a router chooses a skill. */
const ROUTING_FIELDS = ['description', 'triggers', 'non_triggers', 'internal', ...LEARNT_FIELDS] as const;

export function affectsRouting(before: Definition | undefined, after: Definition): boolean {
  return ROUTING_FIELDS.some((field) => !isSameJson(before?.[field], after[field]));
}

function addressOf(remote: Definition['remote']): string[] {
  return remote === null || remote === 'elsewhere' ? [] : ['url' in remote ? maskAddress(remote).url : remote.server];
}

/** The caller's headers that a version sends to an address which did not get them before. */
function newlyForwarded(before: Definition, after: Definition): string[] {
  const [was, is] = [httpRemoteOf(before.remote), httpRemoteOf(after.remote)];
  return (is?.forward_headers ?? []).filter((name) => was?.url !== is?.url || !was?.forward_headers?.includes(name));
}

function changedFiles(earlier: VersionBody, later: VersionBody): VersionComparison['files'] {
  const shownFiles = (version: VersionBody) => ({
    ...codeFiles(version),
    ...(later.definition.kind === 'instructions' && deliveredDefinitionFiles(version)),
  });
  const [had, has] = [shownFiles(earlier), shownFiles(later)];
  return Object.keys({ ...had, ...has })
    .filter((path) => !isSameJson(had[path], has[path]))
    .sort()
    .map((path) => {
      const [was, is] = [had[path], has[path]];
      const executable = Boolean(is?.executable);
      const change = !was ? 'added' : is ? 'changed' : 'removed';
      return { path, change, ...(is && executable !== Boolean(was?.executable) && { executable }) };
    });
}

/** What changes from one version to another. A first version is compared with nothing, and is never breaking. */
export function compareVersions(earlier: VersionBody | null, later: VersionBody): VersionComparison {
  const [before, after] = [(earlier ?? EMPTY).definition, later.definition];
  const [shownBefore, shownAfter] = [withoutCredentials(before), withoutCredentials(after)];
  const files = changedFiles(earlier ?? EMPTY, later);
  const parameters = earlier ? schemaChanges('parameters', before.parameters, after.parameters) : [];
  const returns = earlier ? schemaChanges('returns', before.returns, after.returns) : [];

  const added = (field: 'secrets' | 'dependencies' | 'side_effects') =>
    after[field].filter((value) => !before[field].includes(value));
  const risks: Record<VersionComparison['risks'][number]['kind'], string[]> = {
    secret: added('secrets'),
    dependency: added('dependencies'),
    side_effect: added('side_effects'),
    writes: !after.read_only && (!earlier || before.read_only) ? [''] : [],
    repeatable: earlier && isRepeatable(after) && !isRepeatable(before) ? [''] : [],
    unmasked: [...parameters, ...returns].filter(({ kind }) => kind === 'unmasked').map(({ path }) => path),
    remote: [
      ...(isSameJson(before.remote, after.remote) ? [] : addressOf(after.remote)),
      // Risks are stored, and an older server could not read a new kind.
      ...(after.handler && after.network && !(before.handler && before.network) ? ['any_address'] : []),
    ],
    header: newlyForwarded(before, after),
    approval:
      before.requires_approval && ![true, before.requires_approval].includes(after.requires_approval ?? '') ? [''] : [],
    packages: files.filter(({ path }) => path === after.handler?.packages).map(({ path }) => path),
  };
  return {
    fields: [...EDITABLE, ...LEARNT_FIELDS, ...(earlier ? ['handler' as const] : [])]
      .filter((field) => !isSameJson(before[field], after[field]))
      .map((field) => ({ field, before: earlier && shownBefore[field], after: shownAfter[field] })),
    files,
    parameters,
    returns,
    risks: riskSchema.shape.kind.options.flatMap((kind) => risks[kind].map((value) => ({ kind, value }))),
    breaking: [...parameters, ...returns].some(({ breaking }) => breaking),
  };
}
