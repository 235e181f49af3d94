// Writes the one row of the `install` table.

import { newSecret } from '@/lib/util/ids';
import type { Prisma } from './db/generated/client';

type Client = Prisma.TransactionClient;

export const createInstall = (db: Client): Promise<unknown> =>
  db.install.createMany({ data: { authSecret: newSecret() }, skipDuplicates: true });

/** Tells every server to reload. It also locks the row until the transaction ends, so changes run one at a time. */
export const incrementRevision = (tx: Client): Promise<unknown> =>
  tx.install.updateMany({ data: { revision: { increment: 1 } } });

export const saveSecretKeyId = (tx: Client, secretKeyId: string | null): Promise<unknown> =>
  tx.install.updateMany({ data: { secretKeyId } });

export const saveScanProblems = (db: Client, problems: Prisma.InputJsonValue): Promise<unknown> =>
  db.install.updateMany({ data: { problems } });

/** Null means that there is no sample. Saves nothing, and returns false, unless the row matches `where`. */
export async function saveSampleProgress(
  db: Client,
  sample: number | null,
  where?: Prisma.InstallWhereInput,
): Promise<boolean> {
  return (await db.install.updateMany({ where, data: { sample } })).count > 0;
}
