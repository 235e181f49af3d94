import type { Database } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { groupBy } from '@/lib/util/collections';

/** A skill's row, and what other tables say of its state. */
export interface StoredSkill {
  name: string;
  enabled: boolean;
  stage: string;
  stableId: string | null;
  /** How many rollbacks it allows. Only a rollback lowers this. */
  earlierCount: number;
  resets: number;
  team: string | null;
  sharedWith: string[];
  keptToolName: string | null;
  createdAt: string;
  running?: { id: string; salt: string; percent: number; versionId: string };
  /** The version of its latest rollout, while it has no stable one. */
  lastTriedId?: string;
  /** The latest of its pending proposals. */
  proposal?: { review_id: string; status: 'open' | 'approved'; version: string; versionId: string };
  folderGone?: boolean;
}

export interface StoredState {
  /** The skills that differ from the last reading. Null stands for one that has been removed. */
  changed: Map<string, StoredSkill | null>;
  servers: { name: string; team: string | null }[];
  teams: string[];
}

/** `parts` is JSON, and null if the digest is already known. */
type BucketRow = { bucket: number; digest: string; parts: string | null };
const INSTALL_BUCKET = -1;

/**
 * Postgres sorts the skills into 256 buckets, and sends only those whose digest is new. This needs no record of what
 * changed, so it is right whoever wrote. It is one statement, and so one snapshot: between two, a promotion could leave
 * a new skill with neither a stable version nor a rollout. Of two parts that give the same field, the later counts.
 */
const readBuckets = (db: Database, known: string[]): Promise<BucketRow[]> => db.$queryRaw`
  WITH parts (name, kind, at, part) AS (
    SELECT skills.name, 0, created_at, to_json(own)::text FROM skills, LATERAL (
      SELECT name, enabled, stage, stable_id AS "stableId", coalesce(cardinality(earlier), 0) AS "earlierCount", resets, team,
        coalesce(shared_with, '{}') AS "sharedWith", kept_tool_name AS "keptToolName", created_at AS "createdAt") AS own
    UNION ALL
    SELECT skill, 1, started_at, json_build_object('name', skill, 'running',
      json_build_object('id', id, 'salt', salt, 'percent', percent, 'versionId', version_id))::text
    FROM rollouts WHERE status = 'running'
    UNION ALL
    SELECT skill, 2, started_at, json_build_object('name', skill, 'lastTriedId', version_id)::text
    FROM rollouts JOIN skills ON name = skill WHERE stable_id IS NULL
    UNION ALL
    SELECT proposals.skill, 3, reviews.created_at, json_build_object('name', proposals.skill, 'proposal',
      json_build_object('review_id', review_id, 'status', verdict, 'version', version, 'versionId', version_id))::text
    FROM proposals JOIN reviews ON reviews.id = review_id JOIN versions ON versions.id = version_id
    WHERE state = 'pending' AND verdict IN ('open', 'approved')
    UNION ALL
    SELECT skill, 4, NULL, json_build_object('name', skill, 'folderGone', true)::text FROM sources WHERE gone
  ), buckets (bucket, parts) AS (
    SELECT hashtext(name) & 255, '[' || string_agg(part, ',' ORDER BY kind, at, part COLLATE "C") || ']' FROM parts GROUP BY 1
    UNION ALL
    SELECT ${INSTALL_BUCKET}::int, json_build_object(
      'servers', ARRAY(SELECT json_build_object('name', name, 'team', team) FROM upstreams ORDER BY name),
      'teams', ARRAY(SELECT name FROM teams ORDER BY name))::text
  ), digested AS MATERIALIZED (
    SELECT bucket, parts, encode(sha256(convert_to(parts, 'UTF8')), 'base64') AS digest FROM buckets)
  SELECT bucket, digest, CASE WHEN digest <> ALL(${known}::text[]) THEN parts END AS parts FROM digested`;

function skillsIn(parts: string): Map<string, StoredSkill> {
  const partsOf = groupBy(JSON.parse(parts) as Pick<StoredSkill, 'name'>[], ({ name }) => name);
  return new Map(Array.from(partsOf, ([name, own]) => [name, Object.assign({}, ...own)]));
}

/** Reads the state of every skill, at a cost to this thread that follows how many have changed. One reading at a time. */
export class StoredSkills {
  private buckets = new Map<number, { digest: string; skills: Map<string, StoredSkill> }>();
  private install: Omit<StoredState, 'changed'> = { servers: [], teams: [] };

  constructor(private readonly db: Database) {}

  async readChanges(): Promise<StoredState> {
    const rows = await readBuckets(
      this.db,
      Array.from(this.buckets.values(), ({ digest }) => digest),
    );
    const [before, after] = [this.buckets, new Map() as typeof this.buckets];
    const changed: StoredState['changed'] = new Map();
    await mapInSlices(rows, ({ bucket, digest, parts }) => {
      const old = before.get(bucket);
      if (parts === null) return old && after.set(bucket, old);
      if (bucket === INSTALL_BUCKET) this.install = JSON.parse(parts);
      const skills = skillsIn(bucket === INSTALL_BUCKET ? '[]' : parts);
      for (const [name, skill] of skills)
        if (JSON.stringify(skill) !== JSON.stringify(old?.skills.get(name))) changed.set(name, skill);
      return after.set(bucket, { digest, skills });
    });
    for (const [bucket, old] of before) {
      const now = after.get(bucket);
      if (now !== old) for (const name of old.skills.keys()) if (!now?.skills.has(name)) changed.set(name, null);
    }
    this.buckets = after;
    return { ...this.install, changed };
  }
}
