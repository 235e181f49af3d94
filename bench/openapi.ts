// Imports every OpenAPI document under a folder: npx tsx bench/openapi.ts FOLDER [usable] [wire] [speed] [--each N] [--verbose]
// No server that a document names is called.

import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { convertDocument } from '@/lib/control/sources/openapi/convert';
import { parseDocument } from '@/lib/control/sources/openapi/document';
import { listOperations } from '@/lib/control/sources/openapi/operations';
import { startOpenApiValidator } from '@/lib/testing/openapi-validator';
import { startServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { Message } from '@/lib/util/message';
import { begin, percentile, report, timed } from './measure';
import { checkRequests, type Verdict } from './openapi/wire';

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { each: { type: 'string', default: '100' }, verbose: { type: 'boolean' } },
});
const [folder, ...parts] = positionals;
if (!folder) throw new Error('Name the folder that holds the documents.');
const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.(json|ya?ml)(\.gz)?$/.test(file))
  .sort();
const read = (file: string): Buffer => readFileSync(path.join(folder, file));
const NOTHING = { imported: [], takenNames: [], offered: [] };
const NOWHERE = 'http://127.0.0.1:9';

function measureUsable(): void {
  const reasons: string[] = [];
  let [total, whole, refused, crashed, shortened] = [0, 0, 0, 0, 0];
  for (const file of files) {
    try {
      const root = parseDocument(read(file));
      const { operations = [] } = root ? convertDocument(root, { base_url: NOWHERE }, NOTHING) : {};
      const unusable = operations.map(({ summary }) => summary).filter(({ reason }) => reason);
      total += operations.length;
      whole += Number(!unusable.length);
      shortened += operations.filter(({ summary }) => summary.warnings.some(({ kind }) => kind === 'shortened')).length;
      reasons.push(...unusable.map(({ reason }) => (reason instanceof Message ? reason.code : '')));
      if (values.verbose) for (const { id, reason } of unusable) console.log(`${file} ${id}: ${reason}`);
    } catch (error) {
      if (error instanceof Refusal) refused++;
      else crashed++;
      console.log(`${file}: ${error}`);
    }
  }
  console.log(`${files.length} documents: ${whole} wholly usable, ${refused} refused with a reason`);
  console.log(`${total - reasons.length} of ${total} operations usable, ${shortened} with a shortened schema`);
  for (const [code, all] of groupBy(reasons, String)) console.log(`  ${all.length} ${code}`);
  report('Crashes', crashed, '', { atMost: 0 });
  report('Usable operations', 100 * (1 - reasons.length / total), '%', { atLeast: 98 });
}

async function measureWire(): Promise<void> {
  const validator = await startOpenApiValidator();
  const verdicts: Verdict[] = [];
  for (const file of files) {
    const root = parseDocument(read(file));
    const ids = root?.openapi ? listOperations(root, undefined).map(({ id }) => id) : [];
    // The validator does not read Swagger 2.
    if (!root || !ids.length) continue;
    const only = ids.filter((_, index) => index % Math.ceil(ids.length / Number(values.each)) === 0);
    const { operations } = convertDocument(root, { base_url: validator.url, only }, NOTHING);
    const found = await checkRequests(validator, root, operations);
    for (const { kind, detail } of found) if (values.verbose && kind !== 'accepted') console.log(kind, file, detail);
    verdicts.push(...found);
  }
  validator.stop();
  const byKind = groupBy(verdicts, ({ kind }) => kind);
  console.log(
    `${verdicts.length} requests: ${Array.from(byKind, ([kind, all]) => `${all.length} ${kind}`).join(', ')}`,
  );
  const judged = verdicts.length - (byKind.get('unjudged')?.length ?? 0);
  report('Judged requests that openapi-core accepts', (100 * (byKind.get('accepted')?.length ?? 0)) / judged, '%');
}

/** Takes the largest document from its preview to its release on a real server, while one caller keeps calling. */
async function measureSpeed(): Promise<void> {
  const [file = ''] = files.toSorted((a, b) => read(b).length - read(a).length);
  const server = await startServer({ skills: skillFiles('echo', {}, ECHO) });
  console.log(`${file}, ${(read(file).length / 2 ** 20).toFixed(1)} MB`);
  await server.execute('echo');
  async function measure(label: string, method: string, route: string, body?: object, atMost?: number) {
    const text = body && JSON.stringify(body);
    const waits: number[] = [];
    let isDone = false;
    const working = timed(() => server.api(method, route, text)).finally(() => {
      isDone = true;
    });
    while (!isDone) waits.push(1000 * (await timed(() => server.execute('echo')))[0]);
    const [seconds, answer] = await working;
    if (answer.status !== 200) throw new Error(answer.body.detail);
    report(label, seconds, 's', atMost ? { atMost } : undefined);
    report('  p99 of calls meanwhile', percentile(waits, 0.99), 'ms');
    report('  The slowest call', percentile(waits, 1), 'ms', { atMost: 500 });
    return answer.body;
  }
  const document = { content: read(file).toString('base64'), base_url: NOWHERE };
  const { skills } = await measure('Preview', 'POST', '/import', { ...document, preview: true }, 10);
  const { review_id } = await measure(`Import of ${skills.length} operations`, 'POST', '/import', document);
  const review = `/reviews/${review_id}`;
  await measure('Reading the review', 'GET', review);
  await measure('Approval', 'POST', `${review}/approve`, { comment: 'Agreed.' });
  await measure('Release to 10%', 'POST', `${review}/release`, { percent: 10 });
  await measure('Release to everyone', 'PUT', `${review}/rollout`, { percent: 100 });
  await server.stop();
}

await begin('Importing OpenAPI documents', false);
for (const [name, measure] of Object.entries({ usable: measureUsable, wire: measureWire, speed: measureSpeed }))
  if (!parts.length || parts.includes(name)) await measure();
