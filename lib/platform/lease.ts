import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { newId } from '@/lib/core/ids';
import { type Database, Prisma } from './db';

export const RENEW_MS = 1000;
/** By the database's clock, so that servers' clocks need not agree. */
export const LIVING = Prisma.sql`(SELECT id FROM leases WHERE renewed_at > now() - interval '10 seconds')`;

/** Says in the database that this server lives, so that others leave its unfinished work alone. */
export class Lease {
  readonly id = newId('srv');
  private readonly folder: string;

  constructor(
    private readonly db: Database,
    dataDir: string,
  ) {
    const file = path.join(dataDir, 'folder-id');
    writeFileSync(file, '', { flag: 'a' });
    this.folder = readFileSync(file, 'utf8') || newId('dir');
    writeFileSync(file, this.folder);
  }

  async take(): Promise<void> {
    await this.db.$executeRaw`DELETE FROM leases WHERE folder = ${this.folder} OR id NOT IN ${LIVING}`;
    await this.renew([]);
  }

  async renew(breakers: unknown[]): Promise<void> {
    await this.db.$executeRaw`
      INSERT INTO leases VALUES (${this.id}, ${this.folder}, now(), ${JSON.stringify(breakers)}::text::jsonb)
      ON CONFLICT (id) DO UPDATE SET renewed_at = now(), breakers = excluded.breakers`;
  }

  async giveUp(): Promise<void> {
    await this.db.lease.deleteMany({ where: { id: this.id } }).catch(() => {});
  }
}
