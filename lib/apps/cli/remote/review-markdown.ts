// Writes reviews as a comment for a pull request. Users' text appears only as code, where it links and mentions nothing.
import type { OutputOf } from '@/lib/api/contract';
import { counted } from '@/lib/apps/cli/output';
import type { Proposal } from '@/lib/control/changes/reviews/schema';
import type { SkillDiff, SourceSwitch } from '@/lib/control/registry/schema';
import type { RoutingShift } from '@/lib/domain/evals/schema';
import type { ScenarioResult } from '@/lib/domain/scenarios/schema';
import { LEARNT_FIELDS } from '@/lib/domain/skill/learnt';
import { groupBy } from '@/lib/util/collections';
import { translatorFor } from '@/lib/util/translator';
import { firstLines, linesOfChange, visible } from './plain-text';

export type ReviewReport = OutputOf<'getReview'> & {
  url: string;
  /** By skill. A very large review has one for only some of its skills. */
  diffs: Map<string, SkillDiff>;
  /** An older server does not say. */
  impact: { affected_teams?: { team: string; skills: string[]; queries: number }[] };
};

export interface MarkdownOptions {
  install: string;
  switches: SourceSwitch[];
  /** Real users' words may be quoted. */
  quoteQueries: boolean;
}

/** GitHub takes 65,536 characters, and a character is at least one byte. */
export const MAX_COMMENT_BYTES = 65_000;
const CUT = 'The rest is too long for a comment. Open the reviews in the console.';
const LIST_ITEMS = 20;
const LINE_CHARS = 500;

const t = translatorFor('en');

const shortened = (text: string): string =>
  visible(text.length > LINE_CHARS ? `${text.slice(0, LINE_CHARS).toWellFormed()}…` : text);
/** Longer than any run of backticks in the text, so that the text cannot end it. */
const fenceFor = (text: string, least: number): string =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least));

function code(typed: string): string {
  const text = shortened(typed.replace(/\s+/g, ' ').trim());
  const [fence, space] = [fenceFor(text, 1), /^`|`$|^$/.test(text) ? ' ' : ''];
  return fence + space + text + space + fence;
}

function diffBlock(lines: string[]): string {
  const text = firstLines(lines, LIST_ITEMS).map(shortened).join('\n');
  const fence = fenceFor(text, 3);
  return `${fence}diff\n${text}\n${fence}`;
}

const bullets = (items: string[]): string[] =>
  items.length
    ? [
        firstLines(items, LIST_ITEMS)
          .map((item) => `- ${item}`)
          .join('\n'),
      ]
    : [];
const codes = (names: string[]): string => firstLines(names.map(code), LIST_ITEMS).join(', ');
const skillOf = (name: string | null): string => (name === null ? 'no skill' : code(name));

/** Cases are mostly real queries too, so they are quoted no more than the others. */
function shiftItems(label: string, shifts: RoutingShift[], quote: boolean): string[] {
  const moves = groupBy(shifts, ({ before, after }) => `from ${skillOf(before)} to ${skillOf(after)}`);
  return [...moves].map(([move, some]) => {
    const quoted = quote ? some.flatMap(({ query }) => query || []) : [];
    return `${label}: ${some.length} ${move}${quoted.length ? ` (${codes(quoted)})` : ''}`;
  });
}

function routingBlocks({ impact }: ReviewReport, quote: boolean): string[] {
  if (impact.status === 'running') return ['**Routing.** The replay has not finished. The review will show it.'];
  const { cases, queries, broken, removed, fixed, moved, affected_teams: teams = [] } = impact;
  const replayed = `${counted(cases, 'case')} and ${counted(queries, 'recent query', 'recent queries')}`;
  const items = [
    ...teams.map(
      ({ team, skills, queries }) =>
        `**Team ${code(team)} would lose ${counted(queries, 'query', 'queries')}**, from ${codes(skills)}`,
    ),
    ...shiftItems('**Cases that would break**', broken, quote),
    ...shiftItems('**Removed cases that would break**', removed, quote),
    ...shiftItems('Cases that would be fixed', fixed, quote),
    ...shiftItems('Queries that would move', moved, quote),
  ];
  return [`**Routing.** Replayed ${replayed}.${items.length ? '' : ' None would move.'}`, ...bullets(items)];
}

const VERDICTS = {
  broken: '**Would break**',
  failing: 'Fails either way',
  fixed: 'Would be fixed',
};

/** The reason for a failure may quote what a real call returned. */
function scenarioBlocks({ scenarios: { status, items } }: ReviewReport, quote: boolean): string[] {
  if (status === 'running') return ['**Scenarios.** They have not finished. The review will show them.'];
  if (!items.length) return ['**Scenarios.** None reaches this change.'];
  const withStatus = (wanted: ScenarioResult['status']) => items.filter(({ after }) => after.status === wanted);
  const [passed, failed, skipped] = [withStatus('passed'), withStatus('failed'), withStatus('skipped')];
  const notable = items.flatMap(({ verdict, after: { name, reasons } }) => {
    const why = quote && reasons.length ? ` (${codes(reasons.map(String))})` : '';
    return verdict === 'passing' || verdict === 'skipped' ? [] : `${VERDICTS[verdict]}: ${code(name)}${why}`;
  });
  const notRun = [...groupBy(skipped, ({ after }) => after.reasons.join(' '))].map(
    ([reason, some]) => `${some.length} not run: ${code(reason)}`,
  );
  const totals = `${passed.length} passed, ${failed.length} failed, ${skipped.length} not run`;
  return [`**Scenarios.** With this change: ${totals}.`, ...bullets([...notable, ...notRun])];
}

function findingsOf(review: ReviewReport, { skill, risks, conflicts, unmet, stale, breaking }: Proposal): string[] {
  const { parameters = [], returns = [], breaks = [], findings = [] } = review.diffs.get(skill) ?? {};
  const lint = (isStrong: boolean) =>
    findings
      .filter(({ strong }) => strong === isStrong)
      .map(({ rule, field, detail }) => {
        const advice = t(`lint.${rule}`, { field: code(field), detail: code(detail) });
        return `${isStrong ? '**Check this:**' : 'Lint:'} ${advice}`;
      });
  const contract = Object.entries({ parameters, returns }).flatMap(([field, changes]) =>
    changes
      .filter((change) => change.breaking)
      .map(({ kind, path, detail }) => t(`diff.schema.${kind}`, { path: code(path || field), detail: code(detail) })),
  );
  return [
    ...(breaking ? [`**Breaking:** ${t('diff.breaking')}`] : []),
    ...contract.map((change) => `**Breaking:** ${change}.`),
    ...(breaks.length ? [t('diff.breaks', { names: codes(breaks) })] : []),
    ...(conflicts.length ? [`**Conflict:** it replaces someone else's change to ${codes(conflicts)}.`] : []),
    ...(stale ? ['**Out of date:** it must be rebased.'] : []),
    ...(unmet.length ? [`**Cannot be approved** without ${codes(unmet)}.`] : []),
    ...risks.map(
      ({ kind, value }) =>
        `**Does more:** ${t(`diff.risks.${kind}`, { value: value === 'any_address' ? value : code(value) })}`,
    ),
    ...review.run_problems
      .filter((problem) => problem.skill === skill)
      .map(({ kind, name, line, detail }) =>
        t(`runProblems.${kind}`, { name: code(name), line: String(line), detail: code(detail) }),
      ),
    ...lint(true),
    ...lint(false),
  ];
}

function skillBlocks(review: ReviewReport, proposal: Proposal, withValues: boolean): string[] {
  const { skill, version, base_version: base, parts } = proposal;
  const { fields = [], files = [] } = review.diffs.get(skill) ?? {};
  // Learnt examples are real queries.
  const shown = fields.filter(({ field }) => base && withValues && !LEARNT_FIELDS.some((learnt) => learnt === field));
  const versions = base ? `${code(base)} → ${code(version)}` : `${code(version)}, a new skill`;
  return [
    `#### ${code(skill)} ${versions}`,
    ...(parts.length ? [`Changes ${codes(parts)}.`] : []),
    ...bullets(findingsOf(review, proposal)),
    ...shown.map(({ field, before, after }) => `${code(field)}:\n\n${diffBlock(linesOfChange(before, after))}`),
    ...(files.length
      ? [
          `Files: ${firstLines(
            files.map(({ path, change }) => `${code(path)} ${change}`),
            LIST_ITEMS,
          ).join(', ')}.`,
        ]
      : []),
  ];
}

function blocksOf(reviews: ReviewReport[], options: MarkdownOptions, withValues: boolean): string[] {
  const waiting = reviews.length ? `${counted(reviews.length, 'review')} waiting` : 'nothing to review';
  return [
    `## Skills on ${code(options.install)}: ${waiting}`,
    ...bullets(
      options.switches.map(
        ({ skill, enabled, applied }) =>
          `${code(skill)} ${applied ? 'was switched' : 'waits for an operator to switch it'} ${enabled ? 'on' : 'off'}.`,
      ),
    ),
    ...reviews.flatMap((review) => [
      `### [Review of ${counted(review.changes.length, 'skill')}](<${review.url}>)`,
      ...routingBlocks(review, options.quoteQueries),
      ...scenarioBlocks(review, options.quoteQueries),
      ...review.changes.flatMap((proposal) => skillBlocks(review, proposal, withValues)),
    ]),
  ];
}

/** A comment that is too long first loses the fields' values, and then its last blocks. */
export function reviewsAsMarkdown(reviews: ReviewReport[], options: MarkdownOptions): string {
  const whole = blocksOf(reviews, options, true).join('\n\n');
  if (Buffer.byteLength(whole) <= MAX_COMMENT_BYTES) return whole;
  let room = MAX_COMMENT_BYTES - CUT.length;
  const kept = blocksOf(reviews, options, false).filter((block) => {
    room -= Buffer.byteLength(block) + 2;
    return room >= 0;
  });
  return [...kept, CUT].join('\n\n');
}
