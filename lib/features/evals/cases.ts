import { sha256 } from '@/lib/core/digest';
import { newId } from '@/lib/core/ids';
import { storable } from '@/lib/core/storable';
import { change } from '@/lib/features/audit';
import type { Context } from '@/lib/platform/context';
import type { Prisma } from '@/lib/platform/db';
import type { Case } from './schema';

/** A query has one case, so a later one replaces it. */
export function addCases(context: Context, cases: Case[]): Promise<{ added: number; replaced: number }> {
  const byKey = new Map(cases.map((one) => [sha256(one.query), one]));
  return change(context, async ({ tx, at, actor, record }) => {
    const { count: replaced } = await tx.evalCase.deleteMany({ where: { key: { in: [...byKey.keys()] } } });
    await tx.evalCase.createMany({
      data: [...byKey].map(([key, { query, expect_skill, expect_params }]) => ({
        id: newId('case'),
        key,
        query,
        expectSkill: expect_skill,
        expectParams: expect_params ? (storable(expect_params) as Prisma.InputJsonObject) : undefined,
        createdBy: actor.name,
        createdAt: at,
      })),
    });
    const counts = { added: byKey.size - replaced, replaced };
    record('evals.added', 'cases', { after: counts });
    return counts;
  });
}
