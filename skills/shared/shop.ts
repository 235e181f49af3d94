// The sample shop's records, as JSON files that `shop.py` reads and writes too. A record is created whole and never
// changed, so calls from any number of processes need no lock. A real skill would call your API here.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import seed from './seed.json';
import { SkillError } from './skill';

const DAY_MS = 86_400_000;

export interface Order {
  order_id: string;
  customer_id: string;
  status: 'paid' | 'shipped' | 'delivered';
  final_sale: boolean;
  placed_at: string;
  delivered_at: string | null;
  items: { name: string; quantity: number; price_cents: number }[];
}

export interface Return {
  return_id: string;
  order_id: string;
  reason: string;
  refund_cents: number;
  idempotency_key: string | null;
  created_at: string;
}

interface Seeded {
  orders: Order[];
  returns: Return[];
}

interface Tables {
  seeded: Seeded;
  returns: Return;
  cancellations: { cancelled_at: string };
}

export class Shop {
  constructor(private readonly dataDir: string) {}

  async get<Table extends keyof Tables>(table: Table, id: string): Promise<Tables[Table] | null> {
    const file = this.fileOf(table, id);
    return existsSync(file) ? JSON.parse(await readFile(file, 'utf8')) : null;
  }

  /** Stores a record unless its id is taken, and gives the one that stands: `record` itself if it was first. */
  async insert<Table extends keyof Tables>(table: Table, id: string, record: Tables[Table]): Promise<Tables[Table]> {
    const draft = this.fileOf(table, `.${randomUUID()}`);
    await mkdir(path.dirname(draft), { recursive: true });
    await writeFile(draft, JSON.stringify(record, null, 2));
    try {
      await link(draft, this.fileOf(table, id));
      return record;
    } catch (error) {
      const first = await this.get(table, id);
      if (!first) throw error;
      return first;
    } finally {
      await rm(draft);
    }
  }

  async order(orderId: string): Promise<Order> {
    const order = (await this.seeded()).orders.find((each) => each.order_id === orderId);
    if (order) return order;
    throw new SkillError('ORDER_NOT_FOUND', `There is no order ${orderId}.`, 'Ask the customer to check the number.');
  }

  /** An order's returns, oldest first, cancelled ones included. */
  async returnsOf(orderId: string): Promise<Return[]> {
    const returns = (await this.seeded()).returns.filter((each) => each.order_id === orderId);
    for (;;) {
      const next = await this.get('returns', returnId(orderId, returns.length + 1));
      if (!next) return returns;
      returns.push(next);
    }
  }

  async returnStatus(id: string): Promise<'open' | 'cancelled'> {
    return (await this.get('cancellations', id)) ? 'cancelled' : 'open';
  }

  /** In `seed.json`, a field ending in `_at` counts days from the shop's first use. */
  private async seeded(): Promise<Seeded> {
    const toDate = (key: string, value: unknown) =>
      key.endsWith('_at') && typeof value === 'number' ? new Date(Date.now() + value * DAY_MS).toISOString() : value;
    return (
      (await this.get('seeded', 'shop')) ?? this.insert('seeded', 'shop', JSON.parse(JSON.stringify(seed), toDate))
    );
  }

  private fileOf(table: string, id: string): string {
    return path.join(this.dataDir, 'shop', table, `${id}.json`);
  }
}

/** An order's returns are numbered, so two calls that race to open the next one ask for the same id. */
export function returnId(orderId: string, number: number): string {
  return `RET${orderId.slice(3)}${String(number).padStart(2, '0')}`;
}

export function orderIdOf(id: string): string {
  return `ORD${id.slice(3, 15)}`;
}

export function totalCents({ items }: Pick<Order, 'items'>): number {
  return items.reduce((total, item) => total + item.quantity * item.price_cents, 0);
}
