import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'csv-parse/sync';
import { caseSchema, type EvalCase, MAX_CASES, type RejectedRow } from '@/lib/domain/evals/schema';
import { MessageError, messageOf, Refusal } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { type Localizable, msg } from '@/lib/util/message';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import { haveSameExpectation } from './compare';

export interface ParsedCases {
  /** No two have the same query. */
  cases: EvalCase[];
  rejected: RejectedRow[];
}
/** A row's line, and its fields or what is wrong with it. */
type CaseRow = [line: number, value: unknown];

const MAX_FILE_BYTES = 4 * 2 ** 20;
const TITLE_LINES = 30;
const DELIMITERS = [',', ';', '\t', '|', '，'];
/** The plainest names come first: beside `expected_skill`, a column named `skill` holds what was chosen. */
const COLUMNS: [keyof EvalCase, RegExp][] = [
  ['query', /^query$/],
  ['query', /^(question|utterance|问题|查询|用户问题)$/],
  ['expect_skill', /^(expect(ed)?skill|(期望|预期)技能)$/],
  ['expect_skill', /^(skill|技能)$/],
  ['expect_params', /^(expect(ed)?param(eter)?s|(期望|预期)参数)$/],
  ['expect_params', /^(param(eter)?s|参数)$/],
];
const NO_SKILL = /^(null|none|n\/a|[-–—]|无|)$/i;
/** What a spreadsheet saves in place of a text that starts with `=`, `+` or `-`, or of a long number. */
const LOST_TEXT = /^(#(NAME\?|VALUE!|REF!|NUM!|DIV\/0!|N\/A)|\d([.,]\d+)?E\+\d\d)$/;
/** A Markdown table has a rule under its header. */
const RULE_OR_EMPTY = /^(:?-{3,}:?)?$/;
/** The start of one JSON value that holds all cases. */
const OPENS_LIST = /^\s*(\{\s*"cases"\s*:\s*)?\[\s*\{/;

/** The field that each heading names. */
function columnsOf(headings: string[]): TableHeader['columns'] {
  const folded = headings.map((heading) =>
    heading
      .normalize('NFKC')
      .toLowerCase()
      .replace(/[^\p{L}]/gu, ''),
  );
  const columns: TableHeader['columns'] = headings.map(() => undefined);
  for (const [column, names] of COLUMNS) {
    const index = folded.findIndex((heading) => names.test(heading));
    if (index >= 0 && !columns.includes(column)) columns[index] = column;
  }
  return columns;
}

/** The keys of a JSON object may be spelt as a table's headings are. */
function withFieldNames(row: unknown): unknown {
  if (!isObject(row) || row instanceof Error) return row;
  const values = Object.values(row);
  const named = columnsOf(Object.keys(row)).flatMap((field, index) => (field ? [[field, values[index]]] : []));
  return { ...Object.fromEntries(named), ...row };
}

const namesBothColumns = (columns: TableHeader['columns']): boolean =>
  columns.includes('query') && columns.includes('expect_skill');

function parseOrError(text: string, what: Localizable): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    return new MessageError(msg('evals.not_json', { what, cause: messageOf(error) }));
  }
}

function fieldsOf(columns: (keyof EvalCase | undefined)[], cells: string[]): unknown {
  if (cells.slice(columns.length).some(Boolean)) return new MessageError(msg('evals.too_many_cells'));
  const cell = (column: keyof EvalCase): string | undefined => cells[columns.indexOf(column)];
  const [skill, params] = [cell('expect_skill'), cell('expect_params')];
  if (skill === undefined) return new MessageError(msg('evals.no_skill_cell'));
  const lost = [cell('query') ?? '', skill].find((text) => LOST_TEXT.test(text));
  if (lost) return new MessageError(msg('evals.lost_in_spreadsheet', { cell: lost }));
  const expect_params = params ? parseOrError(params, 'expect_params') : undefined;
  return expect_params instanceof Error
    ? expect_params
    : { query: cell('query'), expect_skill: NO_SKILL.test(skill) ? null : skill, expect_params };
}

interface TableHeader {
  index: number;
  delimiter: string;
  columns: (keyof EvalCase | undefined)[];
}

const opensObject = (line: string): boolean => line.trimStart().startsWith('{');

/** A table's header, which may stand below a title. A line of JSON is never one, whatever words it holds. */
function findHeader(lines: string[]): TableHeader | undefined {
  return lines
    .flatMap((line, index) =>
      opensObject(line)
        ? []
        : DELIMITERS.map((delimiter) => ({ index, delimiter, columns: columnsOf(line.split(delimiter)) })),
    )
    .find(({ columns }) => namesBothColumns(columns));
}

function tableRows(lines: string[], { index, delimiter, columns }: TableHeader): CaseRow[] {
  const rows: CaseRow[] = [];
  // A quote that is never closed would swallow every later row, so reading starts again below it.
  for (let start = index + 1; start < lines.length && rows.length <= MAX_CASES; ) {
    const first = start;
    try {
      parse(lines.slice(first).join('\n'), {
        delimiter,
        trim: true,
        relax_quotes: true,
        relax_column_count: true,
        max_record_size: 20_000,
        on_record(record: string[], { lines: read }) {
          const cells = record.map((cell) => cell.trim());
          const isHeader = namesBothColumns(columnsOf(cells));
          if (!cells.every((cell) => RULE_OR_EMPTY.test(cell)) && !isHeader)
            rows.push([start + 1, fieldsOf(columns, cells)]);
          start = first + read;
          return null;
        },
      });
      break;
    } catch {
      rows.push([++start, new MessageError(msg('evals.bad_row'))]);
    }
  }
  return rows;
}

function checkRows(rows: CaseRow[]): ParsedCases {
  if (rows.length > MAX_CASES) throw new Refusal('too_large', msg('evals.too_many_cases', { limit: MAX_CASES }));
  const rejected: RejectedRow[] = [];
  const kept = new Map<string, { line: number; one: EvalCase }>();
  // The last row for a query wins. Reading backwards lets each earlier row be compared with that row.
  for (const [line, value] of rows.toReversed()) {
    const { data, error } = caseSchema.safeParse(value);
    const later = data && kept.get(data.query);
    if (!data) rejected.push({ line, message: value instanceof MessageError ? value.reason : zodErrorMessage(error) });
    else if (!later) kept.set(data.query, { line, one: data });
    else if (data.expect_skill !== later.one.expect_skill)
      rejected.push({ line, message: msg('evals.other_skill_later', { line: later.line }) });
    else if (!haveSameExpectation(data, later.one))
      rejected.push({ line, message: msg('evals.other_parameters_later', { line: later.line }) });
  }
  return { cases: [...kept.values()].map(({ one }) => one).reverse(), rejected: rejected.reverse() };
}

export const parseCaseList = (items: unknown[]): ParsedCases =>
  checkRows(items.map((value, index) => [index + 1, value]));

/** Reads JSON Lines, a JSON list, or a table with any usual separator. A bad row is named, and the rest are kept. */
export function readCases(text: string): ParsedCases {
  if (/[\0\uFFFD]/.test(text)) throw new Refusal('invalid_request', msg('evals.not_utf8'));
  const plain = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  // A chat model puts the cases that it writes in a Markdown fence.
  const content = plain.replace(/^(\s*)```\w*(\n.*\n)```\s*$/s, '$1$2');
  const lines = content.split('\n');
  const whole = parseOrError(content, msg('syntax.the_file'));
  if (whole instanceof MessageError && OPENS_LIST.test(content)) throw new Refusal('invalid_request', whole.reason);
  const list = isObject(whole) && 'cases' in whole ? whole.cases : whole;
  if (Array.isArray(list)) return parseCaseList(list.map(withFieldNames));
  const start = lines.slice(0, TITLE_LINES);
  const header = findHeader(start);
  if (header) return checkRows(tableRows(lines, header));
  if (!start.some(opensObject)) throw new Refusal('invalid_request', msg('evals.unknown_format'));
  return checkRows(
    lines.flatMap((line, index): CaseRow[] =>
      line.trim() ? [[index + 1, withFieldNames(parseOrError(line.trim(), msg('evals.the_row')))]] : [],
    ),
  );
}

export function readCaseFile(file: string): ParsedCases {
  if (statSync(file).size > MAX_FILE_BYTES) throw new Refusal('too_large', msg('evals.file_too_large'));
  return readCases(readFileSync(file, 'utf8'));
}

/** The cases that a skills folder carries. The file's name may be in any letter case, as on macOS and Windows. */
export function findCaseFile(folder: string): string | undefined {
  // Small letters sort last, so the exact name wins.
  const names = existsSync(folder) ? readdirSync(folder).sort().reverse() : [];
  const [name] = ['evals.jsonl', 'evals.csv'].flatMap((wanted) => names.filter((one) => one.toLowerCase() === wanted));
  return name && path.join(folder, name);
}

export function caseFileIn(folder: string): string {
  const file = findCaseFile(folder);
  if (!file) throw new Refusal('conflict', msg('evals.no_case_file'));
  return file;
}
