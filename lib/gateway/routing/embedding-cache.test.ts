import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { type OpenDatabase, openDatabase } from '@/lib/platform/db';
import { readSettings } from '@/lib/platform/settings';
import { freshDatabase } from '@/lib/testing/database';
import { type ModelServer, startModelServer } from '@/lib/testing/model-server';
import { embedderFor } from './embedders';
import { EmbeddingCache } from './embedding-cache';

const TEXTS = ['rug', 'lamp'];
let model: ModelServer;
let database: OpenDatabase;
let vectors: EmbeddingCache;
const openVectors = () =>
  new EmbeddingCache(embedderFor(readSettings({ SKILLOPS_EMBEDDINGS: model.url })), database.db);

beforeAll(async () => {
  model = await startModelServer();
  database = await openDatabase(readSettings(await freshDatabase()), { holdsFolder: true });
});
beforeEach(async () => {
  [model.fault, model.embedded, vectors] = [undefined, [], openVectors()];
  await database.db.embedding.deleteMany();
});
afterAll(() => database.close().then(model.close));

const answerWith = (...lists) => {
  model.fault = (response) => response.end(`{"data":[${lists.map((list) => `{"embedding":${list}}`)}]}`);
};
const lengthsIn = async (some: EmbeddingCache) => TEXTS.map(await some.of(TEXTS)).map(({ length }) => length);

it.each([
  ['[1,2]'],
  ['[]', '[]'],
  ['[0,0]', '[0,0]'],
  ['[1,2]', '[1,2,3]'],
  ['[1,NaN]', '[1,2]'],
  ['[1,null]', '[1,2]'],
  ['[1,1e999]', '[1,2]'],
  ['"AAAA"', '"AAAA"'],
])('keeps nothing of the vectors %s %s, and goes on afterwards', async (...lists) => {
  answerWith(...lists);
  await expect(vectors.of(TEXTS)).rejects.toThrow(/vectors|format/);
  expect(await database.db.embedding.count()).toBe(0);
  model.fault = undefined;
  expect(await lengthsIn(vectors)).toEqual([4, 4]);
});

it('keeps its vectors through one answer of another length', async () => {
  await vectors.of(TEXTS);
  answerWith('[1,2]');
  await expect(vectors.of(['parcel'])).rejects.toThrow('length');
  model.fault = undefined;
  expect((await vectors.of(['parcel']))('parcel')).toHaveLength(4);
  expect(model.embedded).toEqual([...TEXTS, 'parcel']);
});

it.each([
  ['hold NaN', new Float32Array([1, 1, 1, Number.NaN]).buffer],
  ['are empty', new ArrayBuffer(0)],
])('replaces stored vectors that %s', async (_, bytes) => {
  await vectors.of(TEXTS);
  await database.db.embedding.updateMany({ data: { vector: new Uint8Array(bytes) } });
  for (const _ of [1, 2]) expect(await lengthsIn(openVectors())).toEqual([4, 4]);
  expect(model.embedded).toEqual([...TEXTS, ...TEXTS]);
});

/** A service that refuses some requests. Returns the size of each batch that it gets. */
function refuseIf(isRefused, status = 400) {
  const sizes = [];
  model.fault = (response, _, texts) => {
    sizes.push(texts.length);
    if (isRefused(texts)) response.writeHead(status).end('{"error":{"message":"The input is too large."}}');
    else response.end(JSON.stringify({ data: texts.map((text) => ({ embedding: [1, Number.parseInt(text, 10)] })) }));
  };
  return sizes;
}
const NUMBERS = Array.from({ length: 64 }, (_, index) => String(index + 1));
const numberIn = ([one, number]) => Math.round(number / one);

it('learns how many texts a service takes at once', async () => {
  const sizes = refuseIf((texts) => texts.length > 10);
  expect(NUMBERS.map(await vectors.of(NUMBERS)).map(numberIn)).toEqual(NUMBERS.map(Number));
  expect(sizes).toEqual([32, 16, ...Array(8).fill(8)]);
});

it.each([400, 413, 500])('shortens only the text that is refused with %i, and keeps its batches', async (status) => {
  const sizes = refuseIf((texts) => texts.some(({ length }) => length > 512), status);
  const texts = ['100', `101 ${'灯'.repeat(4000)}`, `102 ${'a'.repeat(500)}`];
  expect(texts.map(await vectors.of(texts)).map(numberIn)).toEqual([100, 101, 102]);
  await vectors.of(NUMBERS);
  expect(sizes.slice(-2)).toEqual([32, 32]);
});

it('soon gives up on a service that refuses everything', async () => {
  const sizes = refuseIf(() => true);
  await expect(vectors.of(NUMBERS)).rejects.toThrow('HTTP 400');
  expect(sizes).toEqual([32, 16, 8, 4, 2, 1]);
});
