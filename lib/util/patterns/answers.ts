// Ajv and CEL test patterns synchronously, so they cannot wait for another thread. A costly test is therefore noted and
// guessed. Once a thread has answered, the whole check runs again with the real answers.

import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../collections';
import { CheckStopped } from '../time-limit';

/** How a text is tested: by a pattern with or without the `u` flag, or by the JSON Schema format of that name. */
export type TestKind = 'u' | '' | 'format';

export interface TextTest {
  source: string;
  kind: TestKind;
  /** Equal for two tests of the same source and kind. */
  key: string;
  run(text: string): boolean;
  stepsFor(text: string): number;
}

export interface PatternQuestion {
  source: string;
  kind: TestKind;
  texts: string[];
}

export interface PatternReply {
  /** For each question, the answers for as many of its texts as were tested. */
  answers: boolean[][];
  /** Why the rest were not. */
  stopped?: string;
}

/** The steps that one check may take at once, over all its tests. That is a few milliseconds at worst. */
export const QUICK_STEPS = 500_000;
const [MAX_RECENT_TEXTS, MAX_RECENT_CHARS] = [1000, 2000];

/** Masking cannot wait either. It finds here what validation has just asked about the same keys. */
const recent = new LRUCache<string, boolean>({ maxSize: 2 ** 20, sizeCalculation: (_, key) => key.length + 50 });
export const keyOf = (source: string, kind: TestKind): string => `${kind}/${source.length}/${source}`;

export const recentAnswer = (test: TextTest, text: string): boolean | undefined =>
  text.length > MAX_RECENT_CHARS ? undefined : recent.get(test.key + text);

let current: PatternAnswers | undefined;
export const currentAnswers = (): PatternAnswers | undefined => current;

interface KnownTexts {
  test: TextTest;
  answers: Map<string, boolean>;
  open: Set<string>;
}

/** What one check knows about its costly tests. */
export class PatternAnswers {
  rounds = 0;
  private known?: Map<string, KnownTexts>;
  private hasGuessed = false;
  private steps = 0;
  private stopped?: string;

  /** Undefined if the work met a test that has no answer yet. The work must be safe to repeat. */
  run<Result>(work: () => Result): { result: Result } | undefined {
    const outer = current;
    current = this;
    this.hasGuessed = false;
    this.steps = 0;
    this.rounds++;
    try {
      const result = work();
      return this.hasGuessed ? undefined : { result };
    } catch (error) {
      if (this.hasGuessed) return undefined;
      throw error;
    } finally {
      current = outer;
    }
  }

  test(test: TextTest, text: string): boolean {
    const answer = this.known?.get(test.key)?.answers.get(text);
    if (answer !== undefined) return answer;
    const steps = this.steps + test.stepsFor(text);
    if (steps <= QUICK_STEPS) {
      this.steps = steps;
      return test.run(text);
    }
    if (this.stopped) throw new CheckStopped(this.stopped);
    this.known ??= new Map();
    getOrCreate(this.known, test.key, (): KnownTexts => ({ test, answers: new Map(), open: new Set() })).open.add(text);
    this.hasGuessed = true;
    // `all` goes on after a yes and `exists` after a no, so two rounds find the questions of both.
    return this.rounds % 2 === 1;
  }

  /** Hands over the open questions. */
  takeQuestions(): PatternQuestion[] {
    return [...(this.known?.values() ?? [])].flatMap(({ test: { source, kind }, open }) => {
      const texts = [...open];
      open.clear();
      return texts.length ? { source, kind, texts } : [];
    });
  }

  /** After a reply that was stopped, a test that still has no answer throws. */
  learn(questions: PatternQuestion[], { answers, stopped }: PatternReply): void {
    this.stopped = stopped;
    for (const [at, question] of questions.entries()) {
      const key = keyOf(question.source, question.kind);
      const known = this.known?.get(key)?.answers;
      const isFew = question.texts.length <= MAX_RECENT_TEXTS;
      answers[at]?.forEach((answer, index) => {
        const text = question.texts[index] as string;
        known?.set(text, answer);
        if (isFew && text.length <= MAX_RECENT_CHARS) recent.set(key + text, answer);
      });
    }
  }
}
