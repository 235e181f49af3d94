import type { ProposalSource } from '@/lib/control/changes/proposals/schema';
import { setMergeBases } from '@/lib/control/registry';
import type { Transaction } from '@/lib/platform/db';

type SourceOfSkill = ProposalSource & { skill: string };

/** The source contents in these versions, newest first: their own, and those of the rollouts that they were built on. */
async function sourcesIn(tx: Transaction, versionIds: string[]): Promise<SourceOfSkill[]> {
  const sources: SourceOfSkill[] = [];
  const seen = new Set<string>();
  for (let ids = versionIds; ids.length; ) {
    const proposals = await tx.proposal.findMany({
      where: { versionId: { in: ids }, state: 'released' },
      select: { skillName: true, versionId: true, source: true, base: { select: { id: true, stableAt: true } } },
      orderBy: { review: { createdAt: 'desc' } },
    });
    ids = [];
    for (const { skillName, versionId, source, base } of proposals) {
      if (seen.has(versionId)) continue;
      seen.add(versionId);
      if (source) sources.push({ ...(source as ProposalSource), skill: skillName });
      if (base && !base.stableAt) ids.push(base.id);
    }
  }
  return sources;
}

/**
 * Keeps each source's merge base in step with the stable version. After a rollback, the source's next change
 * therefore also proposes whatever the source still holds of the version that was rolled back.
 */
export async function updateMergeBases(
  tx: Transaction,
  versionIds: string[],
  event: 'released' | 'rolled_back',
): Promise<void> {
  const sources = await sourcesIn(tx, versionIds);
  const rows = (event === 'released' ? sources.toReversed() : sources).flatMap(
    ({ origin, skill, digest, ancestor }) => {
      const base = event === 'released' ? digest : ancestor;
      return base ? { origin, skill, base } : [];
    },
  );
  // Of two rows for one source, the later counts.
  await setMergeBases(tx, [...new Map(rows.map((row) => [`${row.origin} ${row.skill}`, row])).values()]);
}
