import type { PulledSkill } from '@/lib/control/changes/reviews/schema';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { formatProblem, isError, type ScannedSkill, scanSkills } from '@/lib/control/sources/folder';
import { routes } from '@/lib/domain/console-routes';
import { readSettings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';
import { type ApiClient, connect } from './connect';
import { type Differences, differencesOf, type FileChange, linesOfField, type Side, type Sources } from './drift';
import { firstLines, visible } from './plain-text';
import { teamsOf } from './teams';

/** A version that is on its way to being stable. */
interface WaitingVersion {
  state: 'in_review' | 'rolling_out';
  version: string;
  url: string;
  percent?: number;
  /** It holds everything that the folder has changed. */
  has_folder_changes: boolean;
}

interface SkillDrift extends Differences {
  skill: string;
  state: 'equal' | 'changed' | 'only_in_folder' | 'only_in_install' | 'archived' | WaitingVersion['state'];
  /** The stable one. */
  version: string | null;
  waiting: WaitingVersion[];
  /** Set if the switch is not where the folder's `enabled` flag is. */
  switched: 'on' | 'off' | null;
}

const LINES_SHOWN = 40;
const STATES: Record<SkillDrift['state'], string> = {
  equal: 'equal',
  changed: 'changed',
  only_in_folder: 'only in the folder',
  only_in_install: 'only in the install',
  archived: 'only in the folder, and archived in the install',
  in_review: 'waiting in a review',
  rolling_out: 'rolling out',
};
const SIDES: Record<NonNullable<Side>, string> = {
  folder: 'changed in the folder',
  install: 'changed in the install',
  both: 'changed on both sides since the last push',
};
const FILE_CHANGES: Record<FileChange, string> = {
  changed: '',
  only_in_folder: 'only in the folder',
  only_in_install: 'only in the install',
  executable: 'executable on one side only',
};

function waitingVersions({ url }: ApiClient, { pending, rollout }: SkillSummary) {
  const waiting: Omit<WaitingVersion, 'has_folder_changes'>[] = [];
  if (rollout) {
    const { id, version, percent } = rollout;
    waiting.push({ state: 'rolling_out', version, percent, url: url + routes.rollout(id) });
  }
  if (pending)
    waiting.push({ state: 'in_review', version: pending.version, url: url + routes.review(pending.review_id) });
  return waiting;
}

/** A proposal keeps what was edited in the console, so it may differ from the folder in those parts. */
function holdsFolderChanges(fromStable: Differences, fromWaiting: Differences): boolean {
  const partsOf = ({ fields, files }: Differences) => [
    ...fields.map(({ field, moved }) => ({ key: `field ${field}`, moved })),
    ...files.map(({ path, moved }) => ({ key: `file ${path}`, moved })),
  ];
  const [drifted, lacking] = [partsOf(fromStable), partsOf(fromWaiting).map(({ key }) => key)];
  const ours = drifted.filter(({ moved }) => moved !== 'install');
  return lacking.length === 0 || (ours.length > 0 && !ours.some(({ key }) => lacking.includes(key)));
}

async function driftOf(
  sources: Sources,
  skill: string,
  { local, listed, stable }: { local?: ScannedSkill; listed?: SkillSummary; stable?: PulledSkill },
): Promise<SkillDrift> {
  const { remote } = sources;
  const found = local && stable ? await differencesOf(sources, local, stable) : { fields: [], files: [] };
  const differs = found.fields.length + found.files.length > 0 || !local !== !stable;
  const waiting: WaitingVersion[] = [];
  for (const one of listed && listed.stage !== 'archived' ? waitingVersions(remote, listed) : []) {
    const content = local && differs && (await remote.call('getVersion', { name: skill, version: one.version }));
    const has_folder_changes = !!content && holdsFolderChanges(found, await differencesOf(sources, local, content));
    waiting.push({ ...one, has_folder_changes });
  }
  function stateOf(): SkillDrift['state'] {
    if (!differs) return 'equal';
    if (!local) return 'only_in_install';
    if (listed?.stage === 'archived') return 'archived';
    return waiting.find((one) => one.has_folder_changes)?.state ?? (stable ? 'changed' : 'only_in_folder');
  }
  const isSwitched = local && stable && listed && local.enabled !== listed.enabled;
  const switched = isSwitched ? (listed.enabled ? 'on' : 'off') : null;
  return { skill, state: stateOf(), version: stable?.version ?? null, ...found, waiting, switched };
}

function linesOf({ skill, state, fields, files, waiting, switched }: SkillDrift): string[] {
  const part = (name: string, notes: (string | null)[], lines: string[]) => [
    `  ${name}: ${notes.filter(Boolean).join('; ') || 'differs'}`,
    ...firstLines(lines, LINES_SHOWN).map((line) => `    ${line}`),
  ];
  return [
    `${skill}: ${STATES[state]}`,
    ...waiting.map(
      ({ state, version, percent, url }) =>
        `  ${version} is ${STATES[state]}${percent === undefined ? '' : ` to ${percent}%`}: ${url}`,
    ),
    ...(switched ? [`  It is switched ${switched} in the install, unlike in the folder.`] : []),
    ...fields.flatMap((one) => part(one.field, [one.moved && SIDES[one.moved]], linesOfField(one))),
    ...files.flatMap(({ path, change, moved, lines }) =>
      part(path, [FILE_CHANGES[change], moved && SIDES[moved]], lines),
    ),
  ];
}

/** Prints how a folder differs from an install's stable versions, and says whether they are equal. */
export async function diff(
  dir: string | undefined,
  { url, team, json }: { url?: string; team?: string; json?: boolean },
): Promise<boolean> {
  const settings = readSettings();
  const remote = await connect(settings, url);
  const teams = await teamsOf(remote, team);
  const { skills, problems, blobs } = await scanSkills(dir ?? settings.skillsDir, settings);
  const errors = problems.filter(isError);
  if (errors.length)
    throw new CommandError(
      [...errors.map(formatProblem), 'Nothing was compared, because the folder has errors.'].join('\n'),
    );

  const byName = <Skill extends { definition: { name: string } }>(some: Skill[]) =>
    new Map(some.map((one) => [one.definition.name, one]));
  const [locals, stables] = [byName(skills), byName(await remote.all('pull', {}))];
  const summaries = [...(await remote.all('listSkills', {})), ...(await remote.all('listSkills', { archived: true }))];
  const listed = new Map(summaries.map((summary) => [summary.name, summary]));
  const expected = summaries.filter(
    ({ name, stage, team }) =>
      stage !== 'archived' &&
      !stables.get(name)?.from_mcp_server &&
      !stables.get(name)?.from_openapi &&
      (!teams || teams.includes(team ?? '')),
  );
  const drifts: SkillDrift[] = [];
  for (const name of [...new Set([...locals.keys(), ...expected.map(({ name }) => name)])].sort()) {
    const sides = { local: locals.get(name), listed: listed.get(name), stable: stables.get(name) };
    drifts.push(await driftOf({ remote, blobs }, name, sides));
  }

  const differing = drifts.filter(({ state }) => state !== 'equal').length;
  const shown = drifts.filter(({ state, waiting, switched }) => state !== 'equal' || waiting.length || switched);
  if (json) console.log(JSON.stringify({ equal: !differing, compared: drifts.length, skills: shown }, null, 2));
  else {
    for (const drift of shown) console.log(`${linesOf(drift).map(visible).join('\n')}\n`);
    const verdict = differing
      ? `${differing} of ${drifts.length} skills differ. Lines with - are the install's, and lines with + the folder's.`
      : `the folder and the install are equal, in ${drifts.length} skills.`;
    console.log(`${remote.label}: ${verdict}`);
  }
  return !differing;
}
