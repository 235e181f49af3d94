import { isDeepStrictEqual } from 'node:util';
import type { FileManifest } from '@/lib/core/definition';
import { Refusal } from '@/lib/core/errors';
import type { JsonObject } from '@/lib/core/json';
import { change } from '@/lib/features/audit';
import type { Context } from '@/lib/platform/context';
import type { Row, Transaction } from '@/lib/platform/db';
import { PENDING, versionOf } from './catalogue';
import type { Review } from './schema';

async function findReview(db: Transaction, id: string): Promise<Row.Review & { version: Row.Version }> {
  const review = await db.review.findUnique({ where: { id }, include: { version: true } });
  if (!review) throw new Refusal('not_found', 'There is no such review.');
  return review;
}

function changedFields(before: JsonObject, after: JsonObject): Review['fields'] {
  const isEmpty = (value: unknown): boolean =>
    [null, undefined, '', []].some((empty) => isDeepStrictEqual(value, empty));
  return Object.keys(after)
    .filter(
      (field) => !isDeepStrictEqual(before[field], after[field]) && !(isEmpty(before[field]) && isEmpty(after[field])),
    )
    .map((field) => ({ field, before: before[field] ?? null, after: after[field] }));
}

function changedFiles(before: FileManifest, after: FileManifest): Review['files'] {
  return Object.keys({ ...before, ...after })
    .filter((path) => before[path]?.hash !== after[path]?.hash)
    .sort()
    .map((path) => ({ path, change: !before[path] ? 'added' : after[path] ? 'changed' : 'removed' }));
}

export async function getReview(db: Transaction, id: string): Promise<Review> {
  const review = await findReview(db, id);
  const { skillName } = review.version;
  const baseRow =
    review.baseVersion && (await db.version.findFirst({ where: { skillName, version: review.baseVersion } }));
  const base = baseRow ? versionOf(baseRow) : null;
  const proposed = versionOf(review.version);
  return {
    id,
    skill: skillName,
    version: proposed.version,
    base_version: review.baseVersion,
    status: review.status as Review['status'],
    created_at: review.createdAt.toISOString(),
    fields: changedFields(base?.definition ?? {}, proposed.definition),
    files: changedFiles(base?.files ?? {}, proposed.files),
  };
}

export function decideReview(
  context: Context,
  verdict: 'approved' | 'rejected',
  { id, comment }: { id: string; comment?: string },
): Promise<Review> {
  return change(context, async ({ tx, record }) => {
    const { status, version } = await findReview(tx, id);
    if (status === verdict || !PENDING.includes(status))
      throw new Refusal('conflict', `This review is already ${status}.`);
    await tx.review.update({ where: { id }, data: { status: verdict } });
    record(`review.${verdict}`, version.skillName, { after: { version: version.version, comment } });
    return getReview(tx, id);
  });
}
