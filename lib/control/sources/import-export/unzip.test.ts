import { readdirSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { zipSync } from 'fflate';
import { expect, it } from 'vitest';
import { makeFolder } from '@/lib/testing/files';
import { unzip } from './unzip';

const GBK_NAME = Buffer.from('\xb6\xa9\xb5\xa5.md', 'latin1');

/** A zip of one file whose name is these bytes, with no flag that says what they are. */
function zipNamed(name, extra = {}) {
  const standIn = 'n'.repeat(name.length);
  const zip = Buffer.from(zipSync({ [standIn]: [Buffer.from('x'), { extra }] }, { mtime: new Date(2020, 0) }));
  return Buffer.from(zip.toString('latin1').replaceAll(standIn, name.toString('latin1')), 'latin1');
}

function unicodePath(raw, name) {
  const start = Buffer.alloc(5, 1);
  start.writeUInt32LE(crc32(raw), 1);
  return { 28789: Buffer.concat([start, Buffer.from(name)]) };
}

async function namesIn(zip) {
  const dir = `${makeFolder()}/out`;
  await unzip(Buffer.from(zip), dir);
  return readdirSync(dir, { recursive: true });
}

it.each([
  ['PowerShell', zipNamed(Buffer.from('one\\SKILL.md')), ['one', 'one/SKILL.md']],
  ['WinRAR on Chinese Windows', zipNamed(GBK_NAME, unicodePath(GBK_NAME, '订单.md')), ['订单.md']],
  ['macOS', zipNamed(Buffer.from('cafe\u0301.md')), ['caf\u00e9.md']],
  ['an export, which keeps a stored name', zipSync({ 'cafe\u0301.md': Buffer.from('x') }), ['cafe\u0301.md']],
])('reads the names in a zip from %s', async (_, zip, names) => {
  expect(await namesIn(zip)).toEqual(names);
});

it('says why it cannot read a zip', async () => {
  await expect(namesIn(zipNamed(GBK_NAME))).rejects.toThrow(/\.md is not in UTF-8/);
  await expect(namesIn(zipNamed(GBK_NAME, unicodePath(GBK_NAME, '../out.md')))).rejects.toThrow('outside its folder');
  const locked = Buffer.from(zipSync({ a: Buffer.from('x'.repeat(100)) }));
  locked[locked.indexOf('PK\x01\x02') + 8] |= 1;
  await expect(namesIn(locked)).rejects.toThrow('it has a password');
});
