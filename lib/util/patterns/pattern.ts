// A user's pattern. It is tested at once only where that is sure to be quick.

import { LRUCache } from 'lru-cache';
import type { RE2JS } from 're2js';
import { withTimeLimit } from '../time-limit';
import { currentAnswers, keyOf, QUICK_STEPS, recentAnswer, type TestKind, type TextTest } from './answers';
import { ajvFormats, re2js } from './libraries';
import { asUnits, type LinearPattern, linearPatternOf } from './linear';

/** The steps that a plain pattern may take at once. */
const PLAIN_STEPS = 1_000_000;
/** A larger pattern takes milliseconds to compile. */
const MAX_QUICK_SIZE = 2000;
/** What a match costs, in steps, even on an empty text. */
const STEPS_TO_BEGIN = 200;
/** The longest text whose format is checked at once. `url` takes quadratic time, and the others linear time. */
const QUICK_FORMAT_CHARS = { url: 256, other: 4000 };

const withoutAtoms = (pattern: string): string => pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, 'x');

/** An anchored pattern with no group and at most one repetition takes linear time in JavaScript's own engine. */
export function isPlainPattern(pattern: string): boolean {
  const syntax = withoutAtoms(pattern);
  return /^\^[^(|]*$/.test(syntax) && (syntax.match(/[*+?,]/g) ?? []).length <= 1;
}

/** What follows a plain pattern's repetition is tried again for each character. */
function longestQuickText(plain: string): number {
  const tail = /(?:[*+?]|,\d*\})(.*)/s.exec(withoutAtoms(plain))?.[1] ?? '';
  const counts = Array.from(tail.matchAll(/\{(\d+)\}/g), ([, count]) => Number(count));
  return PLAIN_STEPS / counts.reduce((sum, count) => sum + count, tail.length || 1);
}

/** Whether JavaScript's own engine is quick even if it tries the pattern at each place of the text. */
export const isQuickToSearch = (pattern: string, text: string): boolean =>
  isPlainPattern(pattern) && text.length ** 2 <= longestQuickText(pattern);

export const isLinearPattern = (source: string, kind: 'u' | ''): boolean =>
  isPlainPattern(source) || linearPatternOf(source, kind === 'u') !== null;

abstract class BoundedTest implements TextTest {
  readonly key: string;

  constructor(
    readonly source: string,
    readonly kind: TestKind,
    /** A text up to this length is quick in JavaScript's own engine. */
    protected readonly quickChars: number,
  ) {
    this.key = keyOf(source, kind);
  }

  abstract readonly isLinear: boolean;
  /** Tests with no bound, so it is for a thread that serves no calls. */
  abstract run(text: string): boolean;
  /** Does the work that is needed once, so that no time limit counts it. */
  abstract prepare(): void;

  /** The most steps that `run` could take. */
  stepsFor(_text: string): number {
    return Number.POSITIVE_INFINITY;
  }

  /** Inside `PatternAnswers.run`, a costly test is left to another thread. Elsewhere it runs under a time limit. */
  test(text: string): boolean {
    if (text.length <= this.quickChars) return this.run(text);
    const answers = currentAnswers();
    if (answers) return answers.test(this, text);
    return this.testIfQuick(text) ?? withTimeLimit(() => this.run(text));
  }

  /** Undefined if the test would be costly, and no thread has made it lately. */
  testIfQuick(text: string): boolean | undefined {
    const isQuick = text.length <= this.quickChars || this.stepsFor(text) <= QUICK_STEPS;
    return isQuick ? this.run(text) : recentAnswer(this, text);
  }

  /** Ajv tells patterns apart by this. */
  toString(): string {
    return this.key;
  }
}

export class UserPattern extends BoundedTest {
  private readonly native: RegExp;
  private translated?: LinearPattern | null;
  private engine?: RE2JS;

  /** Throws if JavaScript refuses the pattern. */
  constructor(source: string, kind: 'u' | '') {
    super(source, kind, isPlainPattern(source) ? longestQuickText(source) : -1);
    this.native = new RegExp(source, kind);
  }

  get isLinear(): boolean {
    return this.linear !== null;
  }

  private get linear(): LinearPattern | null {
    if (this.translated === undefined) this.translated = linearPatternOf(this.source, this.kind === 'u');
    return this.translated;
  }

  prepare(): void {
    if (this.quickChars < 0 && this.linear && this.linear.size <= MAX_QUICK_SIZE) this.engine ??= this.compile();
  }

  run(text: string): boolean {
    if (text.length <= this.quickChars) return this.native.test(text);
    const engine = this.engine ?? this.compile();
    if (!engine) return this.native.test(text);
    // A time limit can stop the engine while it changes its tables. It is then not put back.
    this.engine = undefined;
    const matches = engine.test(this.kind ? text : asUnits(text));
    this.engine = engine;
    return matches;
  }

  override stepsFor(text: string): number {
    this.prepare();
    const size = this.linear?.size ?? Number.POSITIVE_INFINITY;
    return size > MAX_QUICK_SIZE ? Number.POSITIVE_INFINITY : STEPS_TO_BEGIN + size * text.length;
  }

  private compile(): RE2JS | undefined {
    try {
      return this.linear ? re2js().RE2JS.compile(this.linear.source) : undefined;
    } catch {
      // It is nested too deeply for RE2.
      this.translated = null;
      return undefined;
    }
  }
}

/** One of the string formats of `ajv-formats`. */
export class FormatTest extends BoundedTest {
  readonly isLinear = false;
  private readonly fits: (text: string) => boolean;

  constructor(name: string, format: unknown = Object(ajvFormats().fullFormats)[name]) {
    super(name, 'format', name === 'url' ? QUICK_FORMAT_CHARS.url : QUICK_FORMAT_CHARS.other);
    const validate = Object(format).validate ?? format;
    this.fits = validate instanceof RegExp ? (text) => validate.test(text) : validate;
  }

  prepare(): void {}

  run(text: string): boolean {
    return this.fits(text);
  }
}

const patterns = new LRUCache<string, UserPattern>({
  max: 1000,
  maxSize: 2 ** 20,
  sizeCalculation: (_, key) => key.length,
});

/** Cached. Throws if JavaScript refuses the pattern. */
export function patternOf(source: string, kind: 'u' | ''): UserPattern {
  const key = keyOf(source, kind);
  const pattern = patterns.get(key) ?? new UserPattern(source, kind);
  patterns.set(key, pattern);
  return pattern;
}
