import { formatProblem, isError, scanSkills } from '@/lib/control/sources/folder';
import { routes } from '@/lib/domain/console-routes';
import { readSettings } from '@/lib/platform/settings';
import { chunksBySize, chunksOf } from '@/lib/util/collections';
import { CommandError } from '@/lib/util/errors';
import { type ApiClient, connect } from './connect';
import { visible } from './plain-text';
import { reviewsAsMarkdown } from './review-markdown';
import { waitingReviews } from './waiting-reviews';

const HASHES_PER_REQUEST = 10_000;
/** This plus the largest file still fits in one request. */
const CHARACTERS_PER_UPLOAD = 4 * 2 ** 20;

async function upload({ call }: ApiClient, blobs: Map<string, Uint8Array>): Promise<void> {
  for (const hashes of chunksOf([...blobs.keys()], HASHES_PER_REQUEST)) {
    const { hashes: missing } = await call('findMissingBlobs', { hashes });
    const encoded = missing.map((hash) => Buffer.from(blobs.get(hash) ?? []).toString('base64'));
    for (const some of chunksBySize(encoded, CHARACTERS_PER_UPLOAD, ({ length }) => length))
      await call('uploadBlobs', { blobs: some });
  }
}

interface PushOptions {
  url?: string;
  team?: string;
  note?: string;
  markdown?: boolean;
  quoteQueries?: boolean;
}

export async function push(
  dir: string | undefined,
  { url, team, note, markdown, quoteQueries = false }: PushOptions,
): Promise<void> {
  if (quoteQueries && !markdown) throw new CommandError('--quote-queries needs --markdown.');
  const settings = readSettings();
  const remote = await connect(settings, url);
  const { skills, scenarios, problems, blobs } = await scanSkills(dir ?? settings.skillsDir, settings);
  for (const problem of problems) console.error(formatProblem(problem));
  // Half of a change to several skills may be worse than none of it.
  if (problems.some(isError)) throw new CommandError('Nothing was pushed, because the folder has errors.');

  await upload(remote, blobs);
  // An older server answers without `switches`.
  const {
    reviews,
    switches = [],
    warnings = [],
  } = await remote.call('push', {
    skills: skills.map(({ definition, files, enabled, hasTests, source }) => ({
      definition,
      files,
      enabled,
      has_tests: hasTests,
      manifest: definition.handler?.class_name ? source : undefined,
    })),
    scenarios,
    team,
    note,
  });
  for (const warning of warnings) console.error(`warning: ${visible(String(warning))}`);
  // With --markdown, stdout holds the comment and nothing else.
  const say = markdown ? console.error : console.log;
  for (const { id, skill, version } of reviews) say(`${skill} ${version}  ${remote.url}${routes.review(id)}`);
  for (const { skill, enabled, applied } of switches) {
    const position = enabled ? 'on' : 'off';
    say(`${skill}: ${applied ? `switched ${position}` : `waits for an operator to switch it ${position}`}.`);
  }
  say(`${remote.label}: ${reviews.length} of ${skills.length} skills proposed.`);
  if (!markdown) return;
  const waiting = await waitingReviews(remote, new Set(skills.map(({ definition }) => definition.name)));
  console.log(reviewsAsMarkdown(waiting, { install: remote.label, switches, quoteQueries }));
}
