import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import path from 'node:path';
import { treeOf } from '@/lib/testing/processes';
import { prepare } from '../bin/prepare.js';

/** Builds what is stale, prints the machine, and gives the benchmark a scratch folder that is removed when it ends. */
export async function begin(
  title: string,
  withConsole = true,
  onServer = Boolean(process.env.TEST_DATABASE_URL),
): Promise<void> {
  await prepare({ withConsole });
  const scratch = mkdtempSync(path.join(tmpdir(), 'skillops-bench-'));
  process.env.TEST_SCRATCH = scratch;
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  const database = onServer ? 'a Postgres server' : 'embedded Postgres';
  const machine = `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(`${title}\n${machine}, Node ${process.version}, ${database}\n`);
}

type Target = { atMost: number } | { atLeast: number };

/** Prints a figure beside its target. A miss makes the exit code 1. */
export function report(label: string, value: number, unit: string, target?: Target): void {
  const figure = `${label.padEnd(56)} ${Number(value.toPrecision(3)).toLocaleString('en')} ${unit}`.trimEnd();
  const met = !target || ('atMost' in target ? value <= target.atMost : value >= target.atLeast);
  const wanted = target && ('atMost' in target ? `at most ${target.atMost}` : `at least ${target.atLeast}`);
  console.log(wanted ? `${figure} (${wanted}: ${met ? 'met' : 'MISSED'})` : figure);
  if (!met) process.exitCode = 1;
}

export async function timed<Result>(work: () => Promise<Result>): Promise<[seconds: number, Result]> {
  const began = performance.now();
  const result = await work();
  return [(performance.now() - began) / 1000, result];
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

/** The resident megabytes of a process and all its descendants. Pages that they share count once for each. */
export function treeMegabytes(root: number | undefined): number {
  return treeOf(root).reduce((sum, { megabytes }) => sum + megabytes, 0);
}

const MICROSECONDS_A_TICK = 10_000;

/** The processor time that a process has used so far. It needs Linux. */
export function cpuMicroseconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return MICROSECONDS_A_TICK * (Number(fields[11]) + Number(fields[12]));
}
