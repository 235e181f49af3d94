import { isUtf8 } from 'node:buffer';
import { authorize } from '@/lib/domain/access/authorize';
import { Masker } from '@/lib/domain/call/mask';
import { approvalFindings, asksForApproval } from '@/lib/domain/skill/approval';
import { findCredentials, withoutCredentials } from '@/lib/domain/skill/credentials';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { compareVersions } from '@/lib/domain/skill/diff';
import { withoutLearnt } from '@/lib/domain/skill/learnt';
import { lint } from '@/lib/domain/skill/lint';
import { providerFindings } from '@/lib/domain/skill/provider-findings';
import { readVersion } from '@/lib/gateway';
import { teamMasker } from '@/lib/platform/secrets';
import { Refusal } from '@/lib/util/errors';
import { encodeFile } from '@/lib/util/file-content';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import type { RegistryContext } from './context';
import type { FileContent, SkillDiff, VersionDetail, VersionSummary } from './schema';

export async function listVersions({ db }: RegistryContext, { name }: { name: string }): Promise<Page<VersionSummary>> {
  const skill = await db.skill.findUnique({
    where: { name },
    include: { versions: { omit: { definition: true, files: true }, orderBy: { createdAt: 'desc' } } },
  });
  if (!skill) throw new Refusal('not_found', msg('skill.not_found', { name }));
  const items = skill.versions.map(({ id, version, hash, createdAt, stableAt }) => ({
    version,
    hash,
    created_at: createdAt.toISOString(),
    stable: id === skill.stableId,
    was_stable: stableAt !== null,
    previous: id === skill.earlier.at(-1),
  }));
  return singlePage(items);
}

/** Learnt examples are users' queries, so only those who may read the skill's queries see them. */
export function readableContent<Content extends SkillContent>(
  { actor, catalogue }: RegistryContext,
  content: Content,
): Content {
  const { definition } = content;
  const mayRead = authorize(actor, 'read_payloads', catalogue.skills.get(definition.name) ?? null);
  return mayRead ? content : { ...content, definition: withoutLearnt(definition) };
}

export async function getVersion(
  context: RegistryContext,
  { name, version }: { name: string; version: string },
): Promise<VersionDetail> {
  const stored = readableContent(context, await readVersion(context.db, name, version));
  return { ...stored, definition: withoutCredentials(stored.definition) };
}

export function diffOf(context: RegistryContext, before: SkillContent | null, after: SkillContent): SkillDiff {
  const { catalogue } = context;
  const comparison = compareVersions(before && readableContent(context, before), readableContent(context, after));
  const breaks = comparison.breaking ? catalogue.directCallersOf(after.definition.name) : [];
  const { definition } = after;
  const findings = [
    ...lint(definition, catalogue.has),
    ...providerFindings(definition),
    ...approvalFindings(definition, (name) => catalogue.skills.get(name)?.shown.definition),
  ];
  const startsAsking = asksForApproval(definition) && !before?.definition.requires_approval;
  const detail = startsAsking && catalogue.directCallersOf(definition.name).join(', ');
  if (detail) findings.push({ rule: 'approval_callers', field: 'requires_approval', detail, strong: false });
  const holder = catalogue.resolveAlias(definition.name);
  if (holder !== definition.name && catalogue.toolNameOf(holder) === definition.name)
    findings.push({ rule: 'takes_tool_name', field: 'name', detail: holder, strong: true });
  return { ...comparison, breaks, findings };
}

export async function getDiff(
  context: RegistryContext,
  { name, from, to }: { name: string; from?: string; to: string },
): Promise<SkillDiff> {
  const { db } = context;
  return diffOf(context, from ? await readVersion(db, name, from) : null, await readVersion(db, name, to));
}

/** Masks the secrets in a version's text file. Credentials typed into the definition are masked too, unless `asTyped`. */
export function maskFile({ definition }: SkillContent, bytes: Uint8Array, { asTyped = false } = {}): Uint8Array {
  if (!isUtf8(bytes)) return bytes;
  const text = Buffer.from(bytes).toString();
  const typed = asTyped ? [] : findCredentials(definition.remote).map(({ value }) => value);
  const masked = new Masker(typed, teamMasker(definition)).hide(text);
  return masked === text ? bytes : Buffer.from(masked);
}

export async function getSkillFile(
  { db, catalogue, actor }: RegistryContext,
  { name, path, version, as_typed }: { name: string; path: string; version?: string; as_typed?: boolean },
): Promise<FileContent> {
  const content = version ? await readVersion(db, name, version) : catalogue.skills.get(name)?.shown;
  const file = content && Object.hasOwn(content.files, path) ? content.files[path] : undefined;
  if (!content || !file) throw new Refusal('not_found', msg('skill.no_such_file', { name, file: path }));
  const { bytes } = await db.blob.findUniqueOrThrow({ where: { hash: file.hash } });
  const asTyped = as_typed && authorize(actor, 'test', catalogue.skills.get(name) ?? null);
  return { path, size: file.size, ...encodeFile(maskFile(content, bytes, { asTyped }), { exact: true }) };
}
