import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import yauzl from 'yauzl';
import { messageOf, Refusal } from '@/lib/util/errors';
import { type Localizable, msg } from '@/lib/util/message';
import { IMPORT_LIMITS } from './schema';

const [FILE_TYPE, LINK] = [0o170000, 0o120000];
const UTF8_FLAG = 0x800;

const badZip = (cause: Localizable): Refusal => new Refusal('invalid_request', msg('import.bad_zip', { cause }));

/** WinRAR and 7-Zip may write a name in the system's code page, and its UTF-8 in an extra field, which yauzl prefers. */
function nameOf({ fileNameRaw, extraFields, generalPurposeBitFlag }: yauzl.Entry): string {
  // macOS writes UTF-8 without setting the flag, and writes `é` as two characters, which Linux would not match with one.
  const name = yauzl.getFileNameLowLevel(UTF8_FLAG, fileNameRaw, extraFields, false);
  if (name.includes('\uFFFD')) throw badZip(msg('import.name_not_utf8', { name }));
  return generalPurposeBitFlag & UTF8_FLAG ? name : name.normalize('NFC');
}

async function unpack(bytes: Buffer, dir: string): Promise<void> {
  const zip = await yauzl.fromBufferPromise(bytes, { decodeStrings: false });
  const { entries: limit, unpackedBytes } = IMPORT_LIMITS;
  if (zip.entryCount > limit) throw new Refusal('too_large', msg('import.too_many_files', { limit }));
  let size = 0;
  for await (const entry of zip.eachEntry()) {
    const name = nameOf(entry);
    const mode = entry.externalFileAttributes >>> 16;
    if (yauzl.validateFileName(name)) throw badZip(msg('import.leads_outside', { name }));
    if (name.endsWith('/') || /(^|\/)(__MACOSX|node_modules|\.git|\.?venv)\//.test(name)) continue;
    if ((mode & FILE_TYPE) === LINK) throw badZip(msg('import.is_link', { name }));
    if (entry.isEncrypted()) throw badZip(msg('import.has_password'));
    // The reader fails on an entry that holds more than it declares.
    size += entry.uncompressedSize;
    if (size > unpackedBytes)
      throw new Refusal('too_large', msg('import.unpacks_too_large', { megabytes: unpackedBytes / 2 ** 20 }));
    const file = path.join(dir, name);
    await mkdir(path.dirname(file), { recursive: true });
    const content = await zip.openReadStreamPromise(entry);
    await pipeline(content, createWriteStream(file, { mode: mode & 0o100 ? 0o700 : 0o600 }));
  }
}

export async function unzip(bytes: Buffer, dir: string): Promise<void> {
  await mkdir(dir);
  await unpack(bytes, dir).catch((error) => {
    if (error instanceof Refusal) throw error;
    throw badZip(messageOf(error).replaceAll(`${dir}/`, ''));
  });
}
