// The characters that one atom of a JavaScript pattern matches, as ranges. RE2 has other ideas of `\s`, `.` and `\p`.

import type { AST } from '@eslint-community/regexpp';
import { getOrCreate } from '../collections';

export type CodeRange = [first: number, last: number];
export type CharacterAtom = AST.CharacterSet | AST.CharacterClass | AST.Character | AST.CharacterClassRange;

const LAST_CODE = { unit: 0xffff, point: 0x10ffff };
/** Lead and trail surrogates fall in different blocks, so that no two of them join into a pair. */
const BLOCK = 0x400;
const LINE_ENDS: CodeRange[] = [
  [0x0a, 0x0a],
  [0x0d, 0x0d],
  [0x2028, 0x2029],
];

const scanned = new Map<string, CodeRange[]>();

/** Asks JavaScript itself, so the answer follows its version of Unicode. */
function scan(set: string, last: number): CodeRange[] {
  const runs = new RegExp(`${set}+`, 'gu');
  const ranges: CodeRange[] = [];
  const codes = new Array<number>(BLOCK);
  for (let start = 0; start <= last; start += BLOCK) {
    const width = start > LAST_CODE.unit ? 2 : 1;
    for (let at = 0; at < BLOCK; at++) codes[at] = start + at;
    for (const { 0: run, index } of String.fromCodePoint(...codes).matchAll(runs))
      ranges.push([start + index / width, start + (index + run.length) / width - 1]);
  }
  return ranges;
}

function complement(ranges: CodeRange[], last: number): CodeRange[] {
  const gaps: CodeRange[] = [];
  let next = 0;
  for (const [from, to] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (from > next) gaps.push([next, from - 1]);
    next = Math.max(next, to + 1);
  }
  return next > last ? gaps : [...gaps, [next, last]];
}

/** Without the `u` flag, a pattern reads UTF-16 units and not code points. */
export function rangesOf(atom: CharacterAtom, isUnicode: boolean): CodeRange[] {
  const last = isUnicode ? LAST_CODE.point : LAST_CODE.unit;
  if (atom.type === 'Character') return [[atom.value, atom.value]];
  if (atom.type === 'CharacterClassRange') return [[atom.min.value, atom.max.value]];
  if (atom.type === 'CharacterSet' && atom.kind === 'any') return complement(LINE_ENDS, last);
  let ranges: CodeRange[];
  if (atom.type === 'CharacterClass')
    ranges = (atom.elements as CharacterAtom[]).flatMap((element) => rangesOf(element, isUnicode));
  else {
    const positive = atom.raw.slice(0, 2).toLowerCase() + atom.raw.slice(2);
    const end = { digit: 0x7f, word: 0x7f, space: LAST_CODE.unit, property: LAST_CODE.point }[atom.kind];
    ranges = getOrCreate(scanned, positive, () => scan(positive, end));
  }
  return atom.negate ? complement(ranges, last) : ranges;
}
