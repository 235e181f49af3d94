import path from 'node:path';
import { formatProblem, type Scan, type ScannedSkill, scanSkills } from '@/lib/control/sources/folder';
import { SYSTEM } from '@/lib/domain/access/actor';
import type { Envelope, ExecuteRequest } from '@/lib/domain/call/schema';
import type { FinishedSpan } from '@/lib/domain/call/span';
import { asksForApproval, coveredBy, servingDefinitions } from '@/lib/domain/skill/approval';
import type { ReadBlobs } from '@/lib/domain/skill/definition';
import { Gateway } from '@/lib/gateway';
import { skillsOf } from '@/lib/gateway/routing';
import { RunnerPool } from '@/lib/gateway/runtimes/process';
import { readSettings, type Settings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';

/** A scanned skills folder, with the settings that a server would have. */
export interface SkillsFolder extends Settings {
  scan: Scan;
  readBlobs: ReadBlobs;
}

export async function openFolder(dir: string | undefined): Promise<SkillsFolder> {
  const settings = readSettings();
  const skillsDir = path.resolve(dir ?? settings.skillsDir);
  const scan = await scanSkills(skillsDir, settings);
  return { ...settings, skillsDir, scan, readBlobs: async () => scan.blobs };
}

export function requireSkill({ scan, skillsDir }: SkillsFolder, name: string): ScannedSkill {
  const skill = scan.skills.find(({ definition }) => definition.name === name);
  if (skill) return skill;
  const errors = scan.problems.filter(({ severity, skill }) => severity === 'error' && (skill ?? name) === name);
  throw new CommandError([`No skill named ${name} loads from ${skillsDir}.`, ...errors.map(formatProblem)].join('\n'));
}

/** The server's gateway on runners of its own, with every skill of the folder switched on. */
export interface Workbench {
  pool: RunnerPool;
  /** Nobody can approve a call here, so it counts as approved unless `isApproved` is false. */
  execute(request: ExecuteRequest, isApproved?: boolean): Promise<Envelope>;
  /** The spans of every call so far. */
  spans: FinishedSpan[];
}

export async function withWorkbench<T>(
  folder: SkillsFolder & { skillDataDir?: string },
  work: (bench: Workbench) => Promise<T>,
): Promise<T> {
  const skills = skillsOf(folder.scan.skills.map((skill) => ({ ...skill, enabled: true })));
  const pool = new RunnerPool(folder);
  const spans: FinishedSpan[] = [];
  const gateway = new Gateway({
    skills: () => skills,
    pool,
    skillEnv: folder.skillEnv,
    readBlobs: folder.readBlobs,
    recorder: { hasRoom: () => true, record: (call) => spans.push(...call.spans) },
    now: () => new Date(),
  });
  const definitionsOf = (name: string) => servingDefinitions(skills.get(name));
  function execute(request: ExecuteRequest, isApproved = true): Promise<Envelope> {
    const [definition] = definitionsOf(request.skill);
    const covers = definition ? coveredBy(definition, definitionsOf) : [];
    const couldBeHeld =
      definition && (asksForApproval(definition) || (definition.kind === 'flow' && covers.length > 0));
    const approval = isApproved && couldBeHeld ? { covers } : undefined;
    return gateway.execute(request, { source: 'playground', actor: SYSTEM, approval });
  }
  try {
    return await work({ pool, execute, spans });
  } finally {
    await pool.close();
  }
}
