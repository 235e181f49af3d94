import { appendFileSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { makeFolder } from '@/lib/testing/files';
import { Spool } from './spool';

async function drained(spool) {
  const all = [];
  await spool.drain(async (lines) => void all.push(...lines));
  return all;
}

it('keeps lines for the next process, in order, without half a line', async () => {
  const dir = makeFolder();
  new Spool(dir, 1000).append('a\nb\n');
  appendFileSync(path.join(dir, readdirSync(dir)[0]), '{"half');
  const next = new Spool(dir, 1000);
  next.append('c\n');
  expect(await drained(next)).toEqual(['a', 'b', 'c']);
  expect(readdirSync(dir)).toEqual([]);
});

it('has no room past its bound until the database has taken the lines', async () => {
  const spool = new Spool(makeFolder(), 4);
  spool.append('long\n');
  await expect(spool.drain(() => Promise.reject(new Error('down')))).rejects.toThrow('down');
  expect(spool.hasRoom()).toBe(false);
  expect(await drained(spool)).toEqual(['long']);
  expect(spool.hasRoom()).toBe(true);
});

it('refuses calls while the disk fails, and loses none that were running', async () => {
  const dir = makeFolder();
  const spool = new Spool(dir, 1000);
  rmSync(dir, { recursive: true });
  spool.append('a\n');
  expect(spool.hasRoom()).toBe(false);
  mkdirSync(dir);
  expect(spool.hasRoom()).toBe(true);
  expect(await drained(spool)).toEqual(['a']);
});
