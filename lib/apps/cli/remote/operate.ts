import { writeFileSync } from 'node:fs';
import type { OutputOf, RequestOf } from '@/lib/api/contract';
import { formatLine, formatTable } from '@/lib/apps/cli/output';
import type { ReviewSummary } from '@/lib/control/changes/reviews/schema';
import type { SkillSummary } from '@/lib/control/registry/schema';
import type { Span } from '@/lib/domain/traces/schema';
import { readSettings } from '@/lib/platform/settings';
import { CommandError, messageOf } from '@/lib/util/errors';
import { translatorFor } from '@/lib/util/translator';
import { type ApiClient, connect } from './connect';
import { type ImportOptions, importFile } from './import';
import { teamsOf } from './teams';
import { listTraces } from './traces';

/** `data` is printed with `--json`, and otherwise `lines`, whose cells are aligned. */
interface ActionOutput {
  data: unknown;
  lines: string[][];
  failed?: boolean;
}

interface ActionOptions extends ImportOptions {
  url?: string;
  json?: boolean;
  reason?: string;
  comment?: string;
  percent?: number;
  guard?: boolean;
  from?: string;
  format?: RequestOf<'exportSkills'>['format'];
  out?: string;
}

type Action = (remote: ApiClient, args: string[], options: ActionOptions) => Promise<ActionOutput>;

const skillLine = ({ name, version, enabled, stage, rollout, summary }: SkillSummary): string[] => [
  name,
  version ?? 'unreleased',
  enabled ? 'on' : 'off',
  stage,
  rollout ? `${rollout.version} at ${rollout.percent}%` : '',
  summary ?? '',
];
const skillOutput = (skill: SkillSummary): ActionOutput => ({ data: skill, lines: [skillLine(skill)] });

const reviewLine = ({ id, status, changes, proposed_by }: ReviewSummary): string[] => [
  id,
  status,
  proposed_by,
  changes.map(({ skill, version }) => `${skill} ${version}`).join(', '),
];
const reviewOutput = (review: ReviewSummary): ActionOutput => ({ data: review, lines: [reviewLine(review)] });

/** Prints what would make a review's versions fail. A server of an earlier release reports nothing. */
function warnOfRunProblems({ run_problems = [], sent_secrets = [] }: OutputOf<'getReview'>): void {
  const t = translatorFor('en');
  for (const { secret, host } of sent_secrets.filter(({ is_set }) => is_set !== false))
    console.error(formatLine(`Warning: this sends the secret ${secret} to ${host}, which did not get it before.`));
  for (const { skill, kind, name, line, detail } of run_problems)
    console.error(formatLine(`Warning: ${skill}: ${t(`runProblems.${kind}`, { name, line: line ?? 1, detail })}`));
}

function spanLines(spans: Span[], parent: string | null, indent = ''): string[][] {
  const isChild = ({ parent_id }: Span): boolean =>
    (spans.some(({ id }) => id === parent_id) ? parent_id : null) === parent;
  return spans
    .filter(isChild)
    .flatMap((span) => [
      [
        `${indent}${span.kind} ${span.skill}`,
        span.version ?? '',
        `${span.latency_ms} ms`,
        span.error ? `${span.error_code}: ${span.error.message}` : span.fallback ? 'fallback' : 'ok',
      ],
      ...spanLines(spans, span.id, `${indent}  `),
    ]);
}

function orCommandError<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw new CommandError(messageOf(error));
  }
}

const ACTIONS = {
  async list({ all }) {
    const items = await all('listSkills', {});
    return { data: items, lines: items.map(skillLine) };
  },
  enable: ({ call }, [name = ''], { reason }) => call('updateSkill', { name, enabled: true, reason }).then(skillOutput),
  disable: ({ call }, [name = ''], { reason }) =>
    call('updateSkill', { name, enabled: false, reason }).then(skillOutput),
  async reviews(remote, _, { team }) {
    const { all } = remote;
    // A misspelt team must not look like one that has no reviews.
    if (team) await teamsOf(remote, team);
    const items = [
      ...(await all('listReviews', { inbox: 'open', team })),
      ...(await all('listReviews', { inbox: 'approved', team })),
    ];
    return { data: items, lines: items.map(reviewLine) };
  },
  async approve(remote, [id = ''], { comment }) {
    warnOfRunProblems(await remote.call('getReview', { id }));
    return remote.call('approveReview', { id, comment }).then(reviewOutput);
  },
  reject: ({ call }, [id = ''], { comment }) => call('rejectReview', { id, comment }).then(reviewOutput),
  async release(remote, [name = '', version], { percent = 0, guard, reason }) {
    if (version) return remote.call('release', { name, version, percent, guard, reason }).then(skillOutput);
    const review = await remote.call('getReview', { id: name });
    warnOfRunProblems(review);
    const isRollingOut =
      review.changes.every(({ state }) => state !== 'pending') &&
      review.changes.some(({ story }) => story?.state === 'rolling_out');
    const operation = isRollingOut ? 'moveReview' : 'releaseReview';
    return remote.call(operation, { id: name, percent, guard, reason }).then(reviewOutput);
  },
  async rollback({ call }, [name = ''], { from, reason }) {
    const { rollout, version } = await call('getSkill', { name });
    return call('rollBack', { name, from: from ?? rollout?.version ?? version ?? undefined, reason }).then(skillOutput);
  },
  async trace({ call }, [trace_id = '']) {
    const trace = await call('getTrace', { trace_id });
    return { data: trace, lines: spanLines(trace.spans, null) };
  },
  traces: listTraces,
  async report({ call }, [week = 'last'], { team }) {
    const [data, { content }] = await Promise.all([
      call('getReport', { week, team }),
      call('exportReport', { week, team, format: 'md' }),
    ]);
    const lines = content.trimEnd().split('\n');
    return { data, lines: lines.map((line) => [line]) };
  },
  import: importFile,
  async export({ call }, [skill], { format = 'agent_skills', out }) {
    const { filename, content, encoding, warnings = [] } = await call('exportSkills', { format, skill });
    for (const warning of warnings) console.error(`warning: ${warning}`);
    orCommandError(() => writeFileSync(out ?? filename, content, { encoding, flag: out ? 'w' : 'wx' }));
    return { data: { file: out ?? filename }, lines: [[out ?? filename]] };
  },
} satisfies Record<string, Action>;

export type ActionName = keyof typeof ACTIONS;

export async function runAction(name: ActionName, args: string[], options: ActionOptions): Promise<void> {
  const remote = await connect(readSettings(), options.url);
  const { data, lines, failed }: ActionOutput = await ACTIONS[name](remote, args, options);
  console.log(options.json ? JSON.stringify(data, null, 2) : formatTable(lines));
  process.exitCode = failed ? 1 : 0;
}
