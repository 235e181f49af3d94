import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { makeFolder } from '@/lib/testing/files';
import { valuesIn } from './restore';

it('says what to do with a backup that was unpacked', async () => {
  const unpacked = gunzipSync(readFileSync(packagePath('lib/platform/backup/fixtures/format-1.backup')));
  await expect(valuesIn(`${makeFolder({ unpacked })}/unpacked`).next()).rejects.toThrow('gzip it again');
});
