import type { PatternQuestion, PatternReply } from '@/lib/util/patterns/answers';
import { FormatTest, patternOf } from '@/lib/util/patterns/pattern';
import { CHECK_LIMIT_MS, CheckStopped, withTimeLimit } from '@/lib/util/time-limit';

/** A linear match always ends, but a large pattern on megabytes of text could still take minutes. */
const LINEAR_LIMIT_MS = 2000;

export const patternTester = {
  /** Answers in order, until the time is up. */
  answer(questions: PatternQuestion[], limitMs?: number): PatternReply {
    const tests = questions.map(({ source, kind }) =>
      kind === 'format' ? new FormatTest(source) : patternOf(source, kind),
    );
    const answers = questions.map((): boolean[] => []);
    for (const test of tests) test.prepare();
    try {
      withTimeLimit(
        () => {
          // A second try goes on where the first was stopped.
          for (const [at, test] of tests.entries())
            for (const text of questions[at]?.texts.slice(answers[at]?.length) ?? []) answers[at]?.push(test.run(text));
        },
        limitMs ?? (tests.every(({ isLinear }) => isLinear) ? LINEAR_LIMIT_MS : CHECK_LIMIT_MS),
      );
      return { answers };
    } catch (error) {
      return { answers, stopped: error instanceof CheckStopped ? error.message : 'it is too large for its pattern' };
    }
  },
};
