// The tools that agents' traces name and that are not registered, with what the traces say of them.

import { authorize } from '@/lib/domain/access/authorize';
import { MAX_SEEN_TOOLS, type SeenTool } from '@/lib/domain/traces/schema';
import type { Catalogue } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import type { Database } from '@/lib/platform/db';
import { secretMasker } from '@/lib/platform/secrets';
import { groupBy } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { type Page, singlePage } from '@/lib/util/pagination';
import { addMs, DAY_MS, MINUTE_MS } from '@/lib/util/time';
import type { ToolItem } from './items';
import { teamOfSender } from './senders';
import type { Arrival } from './trace-update';

const KEPT_DAYS = 30;
/** SkillOps's own tools over MCP. */
const OWN_TOOL = /(^|[_.:/-])(search_skills|call_skill)$/;

type SeenToolContext = Pick<ActorContext, 'db' | 'now'> & { catalogue: Catalogue };

const isRegistered = (catalogue: Catalogue, name: string): boolean =>
  catalogue.skills.has(catalogue.resolveAlias(name));

function rowOf(same: Arrival<ToolItem>[]) {
  const { actor, item } = same.at(-1) as Arrival<ToolItem>;
  const items = same.map((one) => one.item);
  const declared = items.findLast(({ parameters, isGuess }) => parameters && !isGuess);
  return secretMasker().hide({
    team: teamOfSender(actor) ?? '',
    name: item.name,
    description: items.findLast(({ description }) => description)?.description ?? '',
    parameters: JSON.stringify((declared ?? items.findLast(({ parameters }) => parameters))?.parameters),
    inferred: !declared,
    caller: actor.name,
  });
}

/** Each team has a list of its own, and when that is full, the tool that was seen longest ago gives way. */
export async function saveSeenTools({ db, now, catalogue }: SeenToolContext, seen: Arrival<ToolItem>[]): Promise<void> {
  const unknown = seen.filter(({ item: { name } }) => !isRegistered(catalogue, name) && !OWN_TOOL.test(name));
  const byName = groupBy(
    unknown,
    ({ actor, item }) => `${teamOfSender(actor) ?? ''}\0${secretMasker().hide(item.name)}`,
  );
  const rows = [...byName.values()].map(rowOf);
  if (!rows.length) return;
  const written = await db.$executeRaw`
    INSERT INTO seen_tools AS old (team, name, description, parameters, inferred, caller, seen_at)
    SELECT team, name, description, parameters::json, inferred, caller, ${now()}
    FROM json_to_recordset(${JSON.stringify(rows)}::text::json)
      AS given (team text, name text, description text, parameters text, inferred boolean, caller text) ORDER BY 1, 2
    ON CONFLICT (team, name) DO UPDATE SET seen_at = excluded.seen_at, caller = excluded.caller,
      description = coalesce(nullif(excluded.description, ''), old.description), inferred = old.inferred AND excluded.inferred,
      parameters = CASE WHEN excluded.inferred THEN coalesce(old.parameters, excluded.parameters) ELSE excluded.parameters END
    WHERE old.seen_at < ${addMs(now(), -MINUTE_MS)} OR excluded.description NOT IN ('', old.description)
      OR old.inferred AND NOT excluded.inferred OR old.parameters IS NULL AND excluded.parameters IS NOT NULL`;
  if (!written) return;
  await db.$executeRaw`
    DELETE FROM seen_tools WHERE (team, name) IN (SELECT team, name FROM (
      SELECT team, name, row_number() OVER (PARTITION BY team ORDER BY name IN (SELECT name FROM skills), seen_at DESC, name) AS place
      FROM seen_tools) AS ranked WHERE place > ${MAX_SEEN_TOOLS})`;
}

/** The tools of the teams whose payloads the actor may read, since a tool's description is a part of a prompt. */
export async function listSeenTools({ db, actor, catalogue }: ActorContext & SeenToolContext): Promise<Page<SeenTool>> {
  const rows = await db.seenTool.findMany({ orderBy: [{ team: 'asc' }, { name: 'asc' }] });
  return singlePage(
    rows
      .filter(
        ({ name, team }) => !isRegistered(catalogue, name) && authorize(actor, 'read_payloads', { team: team || null }),
      )
      .map(({ team, parameters, seenAt, ...tool }) => ({
        ...tool,
        team: team || null,
        parameters: parameters as JsonObject | null,
        last_at: seenAt.toISOString(),
      })),
  );
}

export async function removeOldSeenTools(db: Database, now: Date): Promise<void> {
  await db.seenTool.deleteMany({ where: { seenAt: { lt: addMs(now, -KEPT_DAYS * DAY_MS) } } });
}
