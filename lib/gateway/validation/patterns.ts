// Runs a check's costly pattern tests in other threads, so that the thread that serves calls never waits for one.

import { originalIdOf } from '@/lib/domain/access/actor';
import type { Caller } from '@/lib/domain/call/context';
import { type Failure, failed } from '@/lib/domain/call/outcome';
import { ProgramThread } from '@/lib/platform/thread';
import { REFUSED, TurnQueue } from '@/lib/platform/turn-queue';
import { sumOf } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { PatternAnswers, type PatternQuestion, type PatternReply } from '@/lib/util/patterns/answers';
import { CHECK_LIMIT_MS } from '@/lib/util/time-limit';
import type { patternTester } from './pattern-tester';

const IDLE_MS = 60_000;
/** Most tests end within this time. A slower one starts again in a second thread, where it delays only other slow tests. */
const FIRST_TRY_MS = 5;
const FIRST_TRY_CHARS = 100_000;
/** A call is refused once it has waited this long for its own caller's tests. */
const ALLOWANCE_MS = 1000;
/** A schema needs two or three rounds. Only an expression can need more. */
const FREE_ROUNDS = 4;

const TOO_MANY = failed('OVERLOADED', 'This caller has too many inputs waiting for a slow pattern.', {
  retryable: true,
  hint: 'Nothing was run. Wait a moment and call again.',
});

/** A busy machine, or a thread that must start, makes a test take longer. That must not count against its caller. */
const costOf = (ms: number): number => Math.min(ms, CHECK_LIMIT_MS);

function lane(limitMs?: number) {
  const thread = new ProgramThread<typeof patternTester>('pattern-tester', { idleMs: IDLE_MS });
  const queue = new TurnQueue();
  return (caller: Caller, questions: PatternQuestion[], allowance: number) =>
    queue
      .run(originalIdOf(caller.actor), () => thread.ask('answer', questions, limitMs), { allowance, costOf })
      .catch((error): PatternReply => ({ answers: [], stopped: messageOf(error) }));
}

const [quick, slow] = [lane(FIRST_TRY_MS), lane()];

async function ask(caller: Caller, questions: PatternQuestion[], allowance: number) {
  const isSmall = sumOf(questions.flatMap(({ texts }) => texts.map(({ length }) => length))) <= FIRST_TRY_CHARS;
  const first = isSmall ? await quick(caller, questions, allowance) : undefined;
  return first && (first === REFUSED || !first.stopped) ? first : slow(caller, questions, allowance);
}

async function finish<Result>(caller: Caller, answers: PatternAnswers, work: () => Result, allowance: number) {
  let spentMs = 0;
  for (;;) {
    const questions = answers.takeQuestions();
    const began = performance.now();
    const reply: PatternReply | typeof REFUSED =
      spentMs > CHECK_LIMIT_MS
        ? { answers: [], stopped: `it takes more than ${CHECK_LIMIT_MS} ms` }
        : await ask(caller, questions, allowance);
    if (reply === REFUSED) return REFUSED;
    answers.learn(questions, reply);
    const done = answers.run(work);
    if (done) return done.result;
    if (answers.rounds > FREE_ROUNDS) spentMs += performance.now() - began;
  }
}

/** Runs a check that may test a user's patterns. It may run it several times, so the check must change nothing. */
export function withPatterns<Result>(caller: Caller, check: () => Result): Result | Promise<Result> {
  const answers = new PatternAnswers();
  const done = answers.run(check);
  return done ? done.result : (finish(caller, answers, check, Number.POSITIVE_INFINITY) as Promise<Result>);
}

/** As `withPatterns`, for a call that has not run yet, and so can be refused if its caller sends too many. */
export function withPatternsOrRefusal<Result>(
  caller: Caller,
  check: () => Result,
): { result: Result; refusal?: undefined } | Promise<{ result: Result; refusal?: undefined } | { refusal: Failure }> {
  const answers = new PatternAnswers();
  return (
    answers.run(check) ??
    finish(caller, answers, check, ALLOWANCE_MS).then((result) =>
      result === REFUSED ? { refusal: TOO_MANY } : { result: result as Result },
    )
  );
}

/** Undefined if the check would have to wait for a thread. */
export const withoutWaiting = <Result>(check: () => Result): Result | undefined =>
  new PatternAnswers().run(check)?.result;
