import { blobReader, type SourceOrigin } from '@/lib/control/registry';
import { hashOfKeys, otherKeysOf } from '@/lib/control/sources/folder';
import { authorize } from '@/lib/domain/access/authorize';
import { deliveredDefinitionFiles } from '@/lib/domain/skill/content';
import { withoutCredentials } from '@/lib/domain/skill/credentials';
import { type Digest, digestOf, PARTS } from '@/lib/domain/skill/digest';
import { withoutLearnt } from '@/lib/domain/skill/learnt';
import { versionOf } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import { type Page, type PageQuery, pageOf } from '@/lib/util/pagination';
import type { PulledSkill } from './schema';

const hashesOf = ({ items, page, ...hashes }: Digest): Record<string, string> => hashes;

/** The stable versions, for writing into a folder. Credentials are masked unless the actor is an author of the skill's team. */
export async function pull({ db, actor }: ActorContext, { cursor, limit }: PageQuery): Promise<Page<PulledSkill>> {
  const rows = await db.skill.findMany({
    where: { name: { gt: cursor }, stableId: { not: null }, stage: { not: 'archived' } },
    include: { versions: { where: { stableAt: { not: null } } }, sources: true },
    orderBy: { name: 'asc' },
    take: limit + 1,
  });
  const pages = rows.flatMap(({ versions }) =>
    versions.flatMap((row) => Object.values(deliveredDefinitionFiles(versionOf(row)))),
  );
  const blobs = await blobReader(db)(pages.map(({ hash }) => hash));
  const items = rows.flatMap(({ versions, sources, stableId, team }) => {
    const digests = [
      ...versions.map(versionOf).map(digestOf),
      ...sources.flatMap(({ base }) => (base as Digest | null) ?? []),
    ];
    const known = Object.fromEntries(
      PARTS.map((part) => [part, [...new Set(digests.map((digest) => digest[part] ?? ''))]]),
    );
    known.frontmatter = [...new Set(versions.map((row) => hashOfKeys(otherKeysOf(versionOf(row), blobs).keys)))];
    // The merge base of the next push.
    const baseOf = (origin: SourceOrigin) => sources.find((source) => source.origin === origin)?.base as Digest | null;
    const base = baseOf('push') ?? baseOf('folder');
    return versions
      .filter(({ id }) => id === stableId)
      .map(versionOf)
      .map((stable) => ({
        ...stable,
        known,
        digest: hashesOf(digestOf(stable)),
        base: base ? hashesOf(base) : null,
        from_mcp_server: sources.some(({ origin }) => origin === 'upstream'),
        from_openapi: sources.some(({ origin }) => origin === 'openapi'),
        definition: withoutLearnt(
          authorize(actor, 'test', { team }) ? stable.definition : withoutCredentials(stable.definition),
        ),
      }));
  });
  return pageOf(items, limit, ({ definition }) => definition.name);
}
