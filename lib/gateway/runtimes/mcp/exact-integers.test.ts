import fc from 'fast-check';
import { expect, it } from 'vitest';
import { markInJson, unmarkInJson } from '@/lib/util/long-integers';
import { markInMessage, markingReader } from './exact-integers';

const LONG = '9007199254740993';
const LITERALS = [LONG, `-${LONG}0`, '9007199254740991', '0.1234567890123456', '1e+21', '7'];
const TEXTS = [
  LONG,
  `a": ${LONG}, "`,
  '\\',
  `\\", ${LONG}`,
  '灯',
  '\uFDD0int:7',
  `\uFDD0\uFDD0int:${LONG}`,
  'a"\uFDD0int:7',
].map((text) => JSON.stringify(text));
const answer = (json) => `{"jsonrpc":"2.0","id":1,"result":{"structuredContent":${json}}}`;
const throughSdk = (json) => unmarkInJson(JSON.stringify(JSON.parse(json)));

async function readAll(body, isStream, size) {
  const bytes = Buffer.from(body);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) chunks.push(bytes.subarray(at, at + size));
  const reader = markingReader(ReadableStream.from(chunks).getReader(), isStream);
  const read = [];
  for (let next = await reader.read(); !next.done; next = await reader.read()) read.push(next.value);
  return Buffer.concat(read).toString();
}

it('gives back the same JSON, wherever the chunks of a body or a stream end', async () => {
  const text = fc.constantFrom(...TEXTS);
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...LITERALS, ...TEXTS),
      fc.array(tie('json'), { maxLength: 3 }).map((items) => `[${items}]`),
      fc.tuple(text, tie('json')).map(([key, value]) => `{${key}:${value}}`),
    ),
  }));
  const cases = [
    fc.tuple(json.map(answer), json.map(answer)),
    fc.constantFrom('\n', '\r\n'),
    fc.integer({ min: 1, max: 200 }),
  ];
  const property = fc.asyncProperty(...cases, async (messages, end, size) => {
    expect(throughSdk(await readAll(messages[0], false, size))).toBe(messages[0]);
    const events = messages.map((one) => `id: ${LONG}${end}data: ${one.replace(',', `,${end}data: `)}${end}${end}`);
    const read = (await readAll(events.join(''), true, size)).trim().split(/\r?\n\r?\n/);
    expect(read.map((event) => throughSdk(event.replace(`id: ${LONG}`, '').replace(/^data:/gm, '')))).toEqual(messages);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

it("leaves a tool's schema alone, and a number where the SDK needs one", () => {
  const list = `{"result":{"tools":[{"inputSchema":{"properties":{"data":{"maximum":${LONG}}}}}]}}`;
  expect(markInMessage(list)).toBe(list);
  expect(JSON.parse(markInMessage(`{"result":{"content":[{"size":${LONG}}]}}`)).result.content[0].size).toBeTypeOf(
    'number',
  );
  expect(markInJson('{"cut off": "1')).toBe('{"cut off": "1');
});
