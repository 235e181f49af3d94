// Writes a JavaScript pattern for RE2, which matches in linear time, so that it accepts exactly the same texts.

import type { AST } from '@eslint-community/regexpp';
import { sumOf } from '../collections';
import { type CharacterAtom, type CodeRange, rangesOf } from './character-ranges';
import { regexpp } from './libraries';

export interface LinearPattern {
  /** In RE2's syntax. It has no capturing group. */
  source: string;
  /** About how many states it has. At worst, a match takes this many steps for each character. */
  size: number;
}

interface LinearPart extends LinearPattern {
  /** The highest product of nested counts. */
  repeats: number;
  /** Whether it matches the empty text between the two halves of a surrogate pair. */
  fitsInsidePair: boolean;
}

/** RE2 refuses nested counts whose product is higher. */
const MAX_REPEATS = 1000;
const MAX_SIZE = 20_000;
const SURROGATES: CodeRange = [0xd800, 0xdfff];
/** RE2 always joins a surrogate pair. For a pattern that reads UTF-16 units, each surrogate is moved up by this much. */
const SURROGATE_SHIFT = 0x10000;
const EMPTY: LinearPart = { source: '(?:)', size: 1, repeats: 1, fitsInsidePair: true };

class NotLinear extends Error {}

const hex = (code: number): string => `\\x{${code.toString(16)}}`;

function withShiftedSurrogates([from, to]: CodeRange): CodeRange[] {
  const [first, last] = [Math.max(from, SURROGATES[0]), Math.min(to, SURROGATES[1])];
  const shifted: CodeRange[] = first <= last ? [[first + SURROGATE_SHIFT, last + SURROGATE_SHIFT]] : [];
  return [[from, to], ...shifted];
}

/** The text to give RE2 for a pattern that has no `u` flag. */
export const asUnits = (text: string): string =>
  text.replace(/[\ud800-\udfff]/g, (unit) => String.fromCodePoint(unit.charCodeAt(0) + SURROGATE_SHIFT));

function characters(atom: CharacterAtom, isUnicode: boolean): LinearPart {
  const own = rangesOf(atom, isUnicode);
  const ranges = isUnicode ? own : own.flatMap(withShiftedSurrogates);
  // RE2 looks for a literal with `indexOf`, which would find a lone surrogate inside a pair.
  if (isUnicode && own.length && own.every(([from, to]) => from === to && from >= SURROGATES[0] && to <= SURROGATES[1]))
    throw new NotLinear();
  const members = ranges.map(([from, to]) => (from === to ? hex(from) : `${hex(from)}-${hex(to)}`)).join('');
  return { source: `[${members || `^${hex(0)}-${hex(0x10ffff)}`}]`, size: 1, repeats: 1, fitsInsidePair: false };
}

function join(parts: LinearPart[], separator: '' | '|'): LinearPart {
  const size = sumOf(parts.map((part) => part.size)) + (separator ? parts.length - 1 : 0);
  if (size > MAX_SIZE) throw new NotLinear();
  return {
    source: `(?:${parts.map((part) => part.source).join(separator)})`,
    size,
    repeats: Math.max(1, ...parts.map((part) => part.repeats)),
    fitsInsidePair: parts[separator ? 'some' : 'every']((part) => part.fitsInsidePair),
  };
}

/** A count that is too high for RE2 is written as several in a row. */
function repeat(part: LinearPart, min: number, max: number, isGreedy: boolean): LinearPart {
  const copies = Math.max(1, Number.isFinite(max) ? max : min);
  if (copies * (part.size + 1) > MAX_SIZE) throw new NotLinear();
  const most = Math.floor(MAX_REPEATS / part.repeats);
  if (copies > most) {
    const least = Math.min(min, most);
    return join([repeat(part, least, most, isGreedy), repeat(part, min - least, max - most, isGreedy)], '');
  }
  return {
    source: `(?:${part.source}){${min},${Number.isFinite(max) ? max : ''}}${isGreedy ? '' : '?'}`,
    size: copies * (part.size + 1),
    repeats: copies * part.repeats,
    fitsInsidePair: min === 0 || part.fitsInsidePair,
  };
}

function translate(source: string, isUnicode: boolean, widens: boolean): LinearPart {
  /** What RE2 cannot do is either refused, or replaced by something that matches more. */
  function wider(replacement: () => LinearPart): LinearPart {
    if (!widens) throw new NotLinear();
    return replacement();
  }

  function visit(node: AST.Node, isCopy: boolean): LinearPart {
    const all = (nodes: AST.Node[]): LinearPart[] => nodes.map((inner) => visit(inner, isCopy));
    switch (node.type) {
      case 'Pattern':
      case 'CapturingGroup':
      case 'Group':
        if (node.type === 'Group' && node.modifiers) throw new NotLinear();
        return join(all(node.alternatives), '|');
      case 'Alternative':
        return join(all(node.elements), '');
      case 'Quantifier': {
        const part = visit(node.element, isCopy);
        const isHuge = widens && Number.isFinite(node.max) && node.max * (part.size + 1) > MAX_REPEATS;
        return isHuge
          ? repeat(part, Math.min(node.min, 1), Number.POSITIVE_INFINITY, node.greedy)
          : repeat(part, node.min, node.max, node.greedy);
      }
      case 'Assertion':
        if (isCopy || node.kind === 'lookahead' || node.kind === 'lookbehind') return wider(() => EMPTY);
        if (widens && node.kind !== 'word') return EMPTY;
        return { ...EMPTY, source: node.raw, fitsInsidePair: node.raw === '\\B' };
      case 'Backreference':
        return wider(() => {
          const groups = [node.resolved].flat();
          const copies = isCopy ? [visit(parse('[^]*'), true)] : groups.map((group) => visit(group, true));
          return join([...copies, EMPTY], '|');
        });
      default:
        return characters(node as CharacterAtom, isUnicode);
    }
  }

  const parse = (text: string): AST.Pattern =>
    new (regexpp().RegExpParser)().parsePattern(text, 0, text.length, { unicode: isUnicode });
  return visit(parse(source), false);
}

function attempt(source: string, isUnicode: boolean, widens: boolean): LinearPart | null {
  try {
    return source.length > MAX_SIZE ? null : translate(source, isUnicode, widens);
  } catch (error) {
    if (error instanceof NotLinear || error instanceof SyntaxError || error instanceof RangeError) return null;
    throw error;
  }
}

/** Null for a pattern with lookaround or a back-reference, and for one that is too large. */
export function linearPatternOf(source: string, isUnicode: boolean): LinearPattern | null {
  const linear = attempt(source, isUnicode, false);
  if (!linear?.fitsInsidePair || !isUnicode) return linear;
  // V8 also tries the middle of a pair, even with the `u` flag, and finds `\B` there.
  return { source: `${linear.source}|[${hex(0x10000)}-${hex(0x10ffff)}]`, size: linear.size + 2 };
}

/** As `linearPatternOf`, but anchors and lookaround are left out, and a back-reference matches whatever its group could. */
export const widerPatternOf = (source: string): LinearPattern | null => attempt(source, true, true);
