// Reads the calls of a filter from the newest to the oldest, in statements that each read a bounded number of rows.

import { DAY, floorTo } from '@/lib/domain/metrics/time-ranges';
import { Prisma, sqlStateOf } from '@/lib/platform/db';
import { DAY_MS } from '@/lib/util/time';
import { filterCondition, type ResolvedFilter } from './filters';
import { type PieceContext, Pieces } from './pieces';
import { spanPartitions } from './retention';
import { lookupsOf, type OrderedIndex, orderedIndexOf, type Period, type SpanLookup } from './search-paths';

const { sql } = Prisma;

const ROWS_PER_PIECE = { first: 250, min: 100, max: 16_000 };
/** The most rows of one lookup. Several lookups are first tried with `few`, to find the narrowest. */
const LOOKUP_ROWS = { few: 250, most: 5000 };
/** Reading in order is cheaper than a lookup if this share of the spans match, or if so few more spans will do. */
const DENSE = { share: 1 / 4, spansLeft: 5000 };
const UNDEFINED_TABLE = '42P01';

type SpanKey = [startedAt: number, id: string];

interface Search<Row> {
  filter: ResolvedFilter;
  from: number;
  to: number;
  /** The statement for one piece. `calls` follows FROM, and ends in a WHERE clause on a table named `spans`. */
  select(calls: Prisma.Sql): Prisma.Sql;
  /** How many calls a row stands for. One, by default. */
  callsIn?(row: Row): number;
  /** The search ends with the piece that brings it to this many calls. */
  wanted: number;
  timeoutMs: number;
}

export interface Found<Row> {
  rows: Row[];
  /** Every call from this time on was read. Null if that is the whole range. */
  stoppedAt: Date | null;
}

/**
 * Common calls are found by reading in the order of time, and rare ones by looking them up, a period at a time. Either
 * way the work follows the number of calls that are wanted, and not the size of the log.
 */
class CallSearch<Row> {
  private readonly rows: Row[] = [];
  private calls = 0;
  /** Every call from this time on has been read. */
  private reached: number;
  private from: number;
  private days: { table: string; end: Date }[] = [];
  private readonly deadline: number;
  private readonly index: OrderedIndex;
  private lookups: SpanLookup[];
  private readonly reads: Pieces;
  /** Its size is the length of the next lookup's period, in seconds. */
  private readonly periods: Pieces;

  constructor(
    private readonly context: PieceContext,
    private readonly search: Search<Row>,
  ) {
    this.reached = search.to;
    this.from = search.from;
    this.deadline = performance.now() + search.timeoutMs;
    this.index = orderedIndexOf(search.filter);
    this.lookups = lookupsOf(search.filter);
    this.reads = new Pieces(context, ROWS_PER_PIECE.first, ROWS_PER_PIECE);
    this.periods = new Pieces(context, DAY, { min: DAY, max: 16 * DAY });
  }

  async run(): Promise<Found<Row>> {
    await this.findDays();
    // The first piece is read whatever the time, so that a search which is continued always gets further.
    let isDense = this.reached > this.from && (await this.readInOrder(this.from));
    while (this.goesOn()) {
      if (isDense || !this.lookups.length) isDense = await this.readInOrder(this.from);
      else await this.lookUp();
    }
    return { rows: this.rows, stoppedAt: this.reached > this.from ? new Date(this.reached) : null };
  }

  private goesOn(until = this.from): boolean {
    return this.reached > until && this.calls < this.search.wanted && performance.now() < this.deadline;
  }

  private async findDays(): Promise<void> {
    this.days = await spanPartitions(this.context.db);
    this.from = Math.max(this.from, this.days[0] ? +this.days[0].end - DAY_MS : this.reached);
  }

  /** Gives the number of these spans that match. */
  private async read(spans: Prisma.Sql): Promise<number> {
    const { filter, select, callsIn = () => 1 } = this.search;
    // OFFSET keeps the filter from changing how the spans are reached.
    const calls = sql`(${spans} OFFSET 0) AS spans WHERE ${filterCondition(filter, 'spans')}`;
    const before = this.calls;
    for (const row of await this.reads.query<Row>(select(calls))) {
      this.rows.push(row);
      this.calls += callsIn(row);
    }
    this.reads.resize();
    return this.calls - before;
  }

  /** Reads the next piece of the ordered index, and says whether matches were dense in it. */
  private async readInOrder(until: number): Promise<boolean> {
    const { size } = this.reads;
    const since = (time: number) => sql`FROM spans WHERE ${this.index.condition}
      AND started_at >= ${new Date(time)} AND started_at < ${new Date(this.reached)} ORDER BY ${this.index.order}`;
    const [last] = await this.reads.query<{ started_at: Date }>(
      sql`SELECT started_at ${since(until)} OFFSET ${size - 1} LIMIT 1`,
      ['enable_seqscan', 'enable_sort'],
    );
    const start = last ? +last.started_at : until;
    const matches = await this.read(sql`SELECT * ${since(start)}`);
    this.reached = start;
    return matches / size >= Math.min(DENSE.share, (this.search.wanted - this.calls) / DENSE.spansLeft);
  }

  /** Reads the next period through the narrowest lookup. If all give too many spans, it tries a shorter period. */
  private async lookUp(): Promise<void> {
    let seconds = this.periods.size;
    for (let lookups = this.lookups; this.goesOn(); ) {
      const period = this.periodOf(seconds);
      const keys = await this.keysIn(period, lookups);
      if (keys) {
        if (seconds === this.periods.size) this.periods.resize();
        return this.readKeys(keys, period.from);
      }
      this.periods.size = DAY;
      lookups = lookups.filter(({ finest }) => finest < seconds);
      if (!lookups.length) while (this.goesOn(period.from)) await this.readInOrder(period.from);
      if (!lookups.length) return;
      seconds = seconds > DAY ? DAY : Math.max(seconds / 8, Math.min(...lookups.map(({ finest }) => finest)));
    }
  }

  private periodOf(seconds: number): Period {
    const unit = Math.min(seconds, DAY);
    const from = Math.max(this.from, floorTo(this.reached - 1, unit) - 1000 * (seconds - unit));
    const days = this.days.filter(({ end }) => +end > from && +end - DAY_MS < this.reached);
    return { from, to: this.reached, tables: days.map(({ table }) => table) };
  }

  /** The spans of a period that may match, the newest first. Null if every lookup gives too many. */
  private async keysIn(period: Period, lookups: SpanLookup[]): Promise<SpanKey[] | null> {
    if (!period.tables.length) return [];
    try {
      for (const limit of lookups.length > 1 ? [LOOKUP_ROWS.few, LOOKUP_ROWS.most] : [LOOKUP_ROWS.most])
        for (const lookup of lookups) {
          const [found] = await this.periods.query<{ keys: SpanKey[] }>(sql`
            SELECT coalesce(json_agg(json_build_array((1000 * extract(epoch FROM started_at))::int8, id))
              FILTER (WHERE started_at >= ${new Date(period.from)} AND started_at < ${new Date(period.to)}), '[]') AS keys
            FROM (SELECT * FROM (${lookup.rowsIn(period)}) AS found LIMIT ${limit}) AS found HAVING count(*) < ${limit}`);
          if (!found) continue;
          // It is likely to be the narrowest in the next period too.
          this.lookups = [lookup, ...this.lookups.filter((other) => other !== lookup)];
          return [...new Map(found.keys.map((key) => [key.join(), key])).values()].sort(([a], [b]) => b - a);
        }
    } catch (error) {
      // Retention has just dropped one of the days.
      if (sqlStateOf(error) !== UNDEFINED_TABLE) throw error;
      await this.findDays();
    }
    return null;
  }

  private async readKeys(keys: SpanKey[], from: number): Promise<void> {
    for (let done = 0; done < keys.length; ) {
      if (!this.goesOn()) return;
      // A piece ends between two milliseconds, so that `reached` is exact.
      const start = keys[done + this.reads.size - 1]?.[0] ?? from;
      const some = keys.slice(done).filter(([at]) => at >= start);
      const size = this.reads.size;
      await this.read(sql`SELECT spans.*
        FROM unnest(${some.map(([at]) => new Date(at))}::timestamptz[], ${some.map(([, id]) => id)}::uuid[]) AS wanted (at, key),
          LATERAL (SELECT * FROM spans WHERE (started_at, id) = (at, key)
            AND started_at >= ${new Date(start)} AND started_at < ${new Date(this.reached)} OFFSET 0) AS spans`);
      // That a small piece was quick says nothing of a larger one.
      if (some.length < size) this.reads.size = Math.min(size, this.reads.size);
      done += some.length;
      this.reached = start;
    }
    this.reached = from;
  }
}

export const searchCalls = <Row>(context: PieceContext, search: Search<Row>): Promise<Found<Row>> =>
  new CallSearch(context, search).run();
