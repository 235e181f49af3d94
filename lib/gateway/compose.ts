import { type Failure, failed } from '@/lib/domain/call/outcome';
import { isUnavailable, messageForCaller } from '@/lib/platform/db';
import { logError } from '@/lib/platform/log';
import type { CallContext, CallResult, Stage } from './context';

type RunStages<Call> = (call: Call) => Promise<CallResult>;

/** A stage that throws gives a failure, so the stages before it still finish their work and the call is recorded. */
function failureOf(error: unknown, { name, request }: CallContext): Failure {
  if (!isUnavailable(error)) logError(error, { trace_id: request.traceId });
  return failed('EXECUTION_FAILED', `SkillOps could not run ${name}: ${messageForCaller(error)}`);
}

function runStage<Call extends CallContext, Next extends CallContext>(
  stage: Stage<Call, Next>,
  call: Call,
  rest: RunStages<Next>,
): Promise<CallResult> {
  // The result of the later stages says whether the skill ran, which must not be lost if this stage throws.
  let later: Promise<CallResult> | undefined;
  const fail = async (error: unknown): Promise<CallResult> => ({ ...(await later), outcome: failureOf(error, call) });
  try {
    const result = stage(call, (next) => {
      later = rest(next);
      return later;
    });
    // The later stages never reject, so a stage that only passed the call on costs no further promise.
    return later && result === later ? later : Promise.resolve(result).catch(fail);
  } catch (error) {
    return fail(error);
  }
}

/** A list of stages. `Call` is what the last stage passes on, so the compiler refuses a stage that is placed too early. */
export class StageList<Call extends CallContext = CallContext> {
  constructor(private readonly wrap = (rest: RunStages<Call>) => rest as RunStages<CallContext>) {}

  add<Next extends CallContext = Call>(stage: Stage<Call, Next>): StageList<Next> {
    return new StageList<Next>((rest) => this.wrap((call) => runStage(stage, call, rest)));
  }

  /** Calls for which `applies` is false skip the stage. */
  addIf(applies: (call: Call) => boolean, stage: Stage<Call>): StageList<Call> {
    return new StageList<Call>((rest) =>
      this.wrap((call) => (applies(call) ? runStage(stage, call, rest) : rest(call))),
    );
  }

  /** If `run` throws, the skill may have had an effect already. */
  end(run: RunStages<Call>): RunStages<CallContext> {
    return this.wrap(async (call) => {
      try {
        return await run(call);
      } catch (error) {
        return { outcome: failureOf(error, call), ran: true };
      }
    });
  }
}
