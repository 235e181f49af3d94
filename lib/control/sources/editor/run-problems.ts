import path from 'node:path';
import { LRUCache } from 'lru-cache';
import { blobReader, type RegistryContext, readVersions } from '@/lib/control/registry';
import { checkSyntax, SOURCE_FILES, type SyntaxResult } from '@/lib/control/sources/folder';
import { authorize } from '@/lib/domain/access/authorize';
import { servingDefinitions } from '@/lib/domain/skill/approval';
import { codeFiles } from '@/lib/domain/skill/content';
import type { ReadBlobs, SkillContent } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import { variableOf } from '@/lib/gateway/runtimes/process';
import { storedSecrets } from '@/lib/platform/stored-secrets';
import { chunksOf } from '@/lib/util/collections';
import { type Localizable, msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { DEFAULT_HANDLERS } from './handler-code';
import type { DraftCheck, HandlerCode, ReviewProblems, RunProblem, SentSecret } from './schema';
import { sentSecrets } from './sent-secrets';

type CheckContext = RegistryContext & { settings: { python: string | null } };

interface SourceFile {
  path: string;
  hash: string;
  /** This is the only file of code, so it must define `run`. */
  needsRun: boolean;
}

const FILES_PER_QUERY = 100;
const RETRY_UNCHECKED_MS = 300_000;

/** An open review is read again every few seconds, and its files never change. */
const checked = new LRUCache<string, SyntaxResult | 'unchecked'>({ max: 50_000 });
const keyOf = (file: SourceFile): string => file.hash + path.extname(file.path);

async function checkFiles(files: SourceFile[], readBlobs: ReadBlobs, python: string | null): Promise<void> {
  const fresh = new Map(files.filter((file) => !checked.get(keyOf(file))).map((file) => [keyOf(file), file]));
  for (const some of chunksOf([...fresh.values()], FILES_PER_QUERY)) {
    const blobs = await readBlobs(some.map(({ hash }) => hash));
    const results = await checkSyntax(
      some.map((file) => ({ path: file.path, bytes: blobs.get(file.hash) ?? new Uint8Array() })),
      python,
    );
    for (const [index, file] of some.entries()) {
      const syntax = results[index];
      checked.set(keyOf(file), syntax ?? 'unchecked', { ttl: syntax ? 0 : RETRY_UNCHECKED_MS });
    }
  }
}

const problem = (kind: RunProblem['kind'], name: string): RunProblem => ({ kind, name, line: null, detail: '' });

/** Call `checkFiles` on the file first. */
function fileProblems(file: SourceFile): RunProblem[] {
  const syntax = checked.get(keyOf(file)) ?? 'unchecked';
  if (syntax === 'unchecked') return [problem('unchecked', file.path)];
  if ('error' in syntax) return [{ kind: 'syntax', name: file.path, line: syntax.line, detail: syntax.error }];
  return file.needsRun && !syntax.hasRun ? [problem('no_run', file.path)] : [];
}

/**
 * An author can name any variable, so the truth about each would reveal the server's environment. Only an operator,
 * who may run unapproved code anyway, is told about a secret that none of the team's released versions has.
 */
function secretProblems({ actor, catalogue }: RegistryContext, team: string | null, names: string[]): RunProblem[] {
  const isReleased = (name: string): boolean =>
    [...catalogue.skills.values()]
      .filter((skill) => (skill.team ?? null) === team)
      .flatMap(servingDefinitions)
      .some(({ secrets }) => secrets.includes(name));
  return names.flatMap((name) => {
    if (!authorize(actor, 'operate', { team }) && !isReleased(name)) return [problem('secret_unconfirmed', name)];
    const stored = storedSecrets.find(name, team);
    return (stored === undefined ? variableOf(name) : stored) ? [] : [problem('secret_unset', name)];
  });
}

async function handlerProblems({ settings }: CheckContext, { language, code }: HandlerCode): Promise<RunProblem[]> {
  const file = { path: DEFAULT_HANDLERS[language].entry, hash: sha256(code), needsRun: true };
  await checkFiles([file], async () => new Map([[file.hash, Buffer.from(code)]]), settings.python);
  return fileProblems(file);
}

export async function checkDraft(context: CheckContext, draft: DraftCheck): Promise<Page<RunProblem>> {
  const { handler, secrets, skill = '' } = draft;
  const { team = null } = context.catalogue.skills.get(skill) ?? draft;
  const inHandler = handler ? await handlerProblems(context, handler) : [];
  return singlePage([...inHandler, ...secretProblems(context, team, [...new Set(secrets)])]);
}

/** A handler that cannot be parsed is still proposed, so that nothing typed is lost. The answer and the review warn of it. */
export async function withSyntaxWarning<Proposed extends { warnings?: Localizable[] }>(
  context: CheckContext,
  handler: HandlerCode | undefined,
  proposed: Proposed,
): Promise<Proposed> {
  const [found] = handler ? await handlerProblems(context, handler) : [];
  if (found?.kind !== 'syntax') return proposed;
  const warning = msg('skill.syntax_error', { line: found.line ?? 1, detail: found.detail });
  return { ...proposed, warnings: [...(proposed.warnings ?? []), warning] };
}

/** The handler, and the other files in its language that differ from the base version's. */
function filesToCheck(content: SkillContent, base: SkillContent | null): SourceFile[] {
  const { handler } = content.definition;
  if (!handler) return [];
  const sources = Object.entries(codeFiles(content)).filter(([name]) => SOURCE_FILES[handler.runtime].test(name));
  return sources
    .filter(([name, { hash }]) => name === handler.entry || base?.files[name]?.hash !== hash)
    .map(([name, { hash }]) => ({ path: name, hash, needsRun: sources.length === 1 && !handler.class_name }));
}

/** Adds to a review what would make its versions fail on this server, however they were proposed. */
export async function withRunProblems<Review extends { id: string }>(
  context: CheckContext,
  review: Review,
): Promise<Review & { run_problems: ReviewProblems; sent_secrets: SentSecret[] }> {
  const { db, settings } = context;
  const proposals = await db.proposal.findMany({
    where: { reviewId: review.id },
    select: { versionId: true, baseId: true },
    orderBy: { skillName: 'asc' },
  });
  const contentOf = await readVersions(
    db,
    proposals.flatMap(({ versionId, baseId }) => [versionId, baseId]),
  );
  const versions = proposals.map(({ versionId, baseId }) => {
    const content = contentOf(versionId);
    return { definition: content.definition, files: filesToCheck(content, baseId ? contentOf(baseId) : null) };
  });
  const allFiles = versions.flatMap(({ files }) => files);
  await checkFiles(allFiles, blobReader(db), settings.python);
  const run_problems = versions.flatMap(({ definition: { name, secrets }, files }) => {
    const inSecrets = secretProblems(context, context.catalogue.skills.get(name)?.team ?? null, secrets);
    return [...files.flatMap(fileProblems), ...inSecrets].map((one) => ({ ...one, skill: name }));
  });
  const definitions = versions.map(({ definition }) => definition);
  return { ...review, run_problems, sent_secrets: sentSecrets(context, definitions, run_problems) };
}
