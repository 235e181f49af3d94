import { isUtf8 } from 'node:buffer';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { openReview, planVersions, supersede } from '@/lib/control/changes/proposals';
import { composeSkill } from '@/lib/control/changes/reviews';
import { assignNewSkills, type RegistryContext, storeBlobs } from '@/lib/control/registry';
import { storeUploadedScenarios } from '@/lib/control/scenarios';
import { type ScanOptions, scanSkills } from '@/lib/control/sources/folder';
import type { Problem } from '@/lib/control/sources/folder/schema';
import { downloadDocument, importOpenApi, isGzip, mayBeOpenApi } from '@/lib/control/sources/openapi';
import { openApiOptionsSchema } from '@/lib/control/sources/openapi/schema';
import { requirePermission } from '@/lib/domain/access/authorize';
import { INSTALL } from '@/lib/domain/access/team';
import type { PlacedScenario } from '@/lib/domain/scenarios/schema';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { type Catalogue, PENDING_PROPOSALS } from '@/lib/gateway';
import { change } from '@/lib/platform/change';
import { mapInSlices } from '@/lib/platform/pacing';
import { MessageError, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { IMPORT_LIMITS, type ImportRequest, type ImportResult } from './schema';
import { fieldsOf, mergeTool, toolsIn } from './tool-lists';
import { unzip } from './unzip';

interface ImportedSkills {
  skills: SkillContent[];
  scenarios?: PlacedScenario[];
  problems: Problem[];
  blobs: Map<string, Uint8Array>;
}

async function readZip(bytes: Buffer, options: ScanOptions): Promise<ImportedSkills> {
  // A skill may take files from the parent of its skills folder, so the parent must hold nothing else.
  const parent = await mkdtemp(path.join(tmpdir(), 'skillops-import-'));
  try {
    await unzip(bytes, path.join(parent, 'skills'));
    const scan = await scanSkills(path.join(parent, 'skills'), { ...options, isUpload: true });
    for (const {
      definition: { name },
      source: file,
    } of scan.skills.filter(({ enabled }) => !enabled)) {
      const [message, remedy] = [msg('import.flag_not_applied', { name }), msg('remedy.switch_off_after_release')];
      scan.problems.push({ file, line: null, severity: 'warning', message, remedy, skill: name });
    }
    // A zip of a folder's contents has lost the folder's name, which is the name of a skill that gives none.
    for (const { source: file, addresses, definition } of scan.skills) {
      if (path.dirname(file) !== '.' || addresses.name) continue;
      const [message, remedy] = [msg('import.no_name', { name: definition.name }), msg('remedy.zip_the_folder')];
      scan.problems.push({ file, line: null, severity: 'warning', message, remedy, skill: definition.name });
    }
    return scan;
  } finally {
    await rm(parent, { recursive: true, force: true });
  }
}

async function readTools(bytes: Buffer, catalogue: Catalogue): Promise<ImportedSkills> {
  const tools = toolsIn(bytes);
  if (tools.length > IMPORT_LIMITS.tools)
    throw new Refusal('too_large', msg('import.too_many_tools', { limit: IMPORT_LIMITS.tools }));
  const skills = new Map<string, SkillContent>();
  const found: Omit<ImportedSkills, 'skills'> = { problems: [], blobs: new Map() };
  await mapInSlices(tools, (tool, index) => {
    try {
      const { blobs, ...made } = composeSkill({ ...fieldsOf(tool), remote: 'elsewhere' });
      const name = catalogue.resolveAlias(made.definition.name);
      if (skills.has(name)) throw new MessageError(msg('import.duplicate_tool', { name }));
      const known = catalogue.skills.get(name)?.stable;
      skills.set(name, known ? mergeTool(known, made.definition) : made);
      for (const [hash, content] of known ? [] : blobs) found.blobs.set(hash, content);
    } catch (error) {
      const file = `tools[${index}]`;
      found.problems.push({ file, line: null, severity: 'error', message: reasonOf(error), remedy: null, skill: null });
    }
  });
  return { ...found, skills: [...skills.values()] };
}

async function bytesOf({ actor }: RegistryContext, { content, url }: ImportRequest): Promise<Buffer> {
  if (url && content === undefined) {
    // The server can reach addresses that an author cannot.
    requirePermission(actor, 'administer', INSTALL);
    return downloadDocument(url);
  }
  if (url || content === undefined) throw new Refusal('invalid_request', msg('import.content_or_url'));
  if (Buffer.byteLength(content, 'base64') > IMPORT_LIMITS.fileBytes)
    throw new Refusal('too_large', msg('import.file_too_large', { megabytes: IMPORT_LIMITS.fileBytes / 2 ** 20 }));
  return Buffer.from(content, 'base64');
}

/** Proposes what a file holds as one review. None of its code runs. */
export async function importSkills(
  context: RegistryContext & { settings: ScanOptions },
  request: ImportRequest,
): Promise<ImportResult> {
  const { db, catalogue, settings } = context;
  const { preview, team, note } = request;
  const bytes = await bytesOf(context, request);
  const isZip = bytes.subarray(0, 2).toString() === 'PK';
  if (!isZip && !isGzip(bytes) && !isUtf8(bytes)) throw new Refusal('invalid_request', msg('import.not_utf8'));
  const needsOpenApi = openApiOptionsSchema.keyof().options.some((option) => request[option] !== undefined);
  const fromOpenApi = !isZip && (needsOpenApi || mayBeOpenApi(bytes)) && (await importOpenApi(context, bytes, request));
  if (fromOpenApi) return fromOpenApi;
  // Ignoring `only` would propose more than was asked for.
  if (needsOpenApi) throw new Refusal('invalid_request', msg('openapi.not_openapi'));
  const {
    skills,
    scenarios = [],
    problems,
    blobs,
  } = await (isZip ? readZip(bytes, settings) : readTools(bytes, catalogue));
  const candidates = skills.map((skill) => ({ content: skill, ancestor: null, blobs }));
  const planned = new Map(
    (await planVersions(db, candidates)).map(({ name, base }) => [name, base ? 'changed' : 'new'] as const),
  );
  // Scenarios need no review, and a file from a stranger must not start real writes.
  const harmless = scenarios.filter(({ scenario }) => !scenario.real?.length);
  for (const { file, line, scenario } of scenarios.filter(({ scenario }) => scenario.real?.length)) {
    const message = msg('scenario.real_not_imported', { name: scenario.name });
    problems.push({ file: file ?? '', line, severity: 'warning', message, remedy: null, skill: null });
  }
  const result = {
    problems,
    skills: skills.map(({ definition: { name, description, kind } }) => ({
      name,
      description,
      kind,
      change: planned.get(name) ?? ('same' as const),
    })),
  };
  if (preview || (!planned.size && !harmless.length)) return { ...result, review_id: null };
  if (planned.size) await storeBlobs(db, [...blobs.keys()], blobs);
  return change(context, async (work) => {
    const problems = [...result.problems];
    await assignNewSkills(context, work, [...planned.keys()], team);
    if (harmless.length) {
      const ignored = await storeUploadedScenarios(work, 'import', harmless, skills);
      for (const { file, line, scenario } of ignored) {
        const message = msg('team.scenario_left_out', { name: scenario.name });
        problems.push({ file: file ?? '', line, severity: 'warning', message, remedy: null, skill: null });
      }
    }
    const plans = await planVersions(work.tx, candidates);
    const earlier = { skillName: { in: plans.map(({ name }) => name) }, review: { origin: 'import' } };
    // The review of an earlier import then leads to this one, so that its author can see what took its place.
    const waiting = await work.tx.proposal.findFirst({
      where: { AND: [PENDING_PROPOSALS, earlier] },
      select: { review: true },
    });
    for (const one of plans) one.revises = waiting?.review;
    await supersede(work, earlier);
    const review_id = plans.length ? await openReview(work, { origin: 'import', note }, plans) : null;
    return { ...result, problems, review_id };
  });
}
