import { KINDS } from '@/lib/domain/skill/kinds';
import type { Breakers } from './breakers/breakers';
import { StageList } from './compose';
import type { GatewayAccess, SkillCall } from './context';
import type { IdempotencyKeys } from './idempotency';
import type { Runtimes } from './runtimes/runtime';
import type { SpanCollector } from './span-collector';
import { type Approvals, holdForApproval, mayBeHeld, mayRepeatRequest, repeatedRequest } from './stages/approval';
import { authorizeCall } from './stages/authorize';
import { markCancelled } from './stages/cancel';
import { checkEnabled } from './stages/check-enabled';
import { checkRunResult } from './stages/check-result';
import { circuitBreaker } from './stages/circuit-breaker';
import { concurrencyLimit } from './stages/concurrency-limit';
import { dryRun } from './stages/dry-run';
import { fallback } from './stages/fallback';
import { forwardHeaders, forwardsHeaders } from './stages/forward-headers';
import { idempotency, usesIdempotencyKey } from './stages/idempotency';
import { hasLargeInput, prepareLargeInput } from './stages/large-values';
import { record } from './stages/record';
import { resolveVersion } from './stages/resolve';
import { mayRetry, retry } from './stages/retry';
import { checkRules, hasRules } from './stages/rules';
import { validateInput } from './stages/validate';

interface PipelineParts {
  spans: SpanCollector;
  runtimes: Runtimes;
  breakers: Breakers;
  skillEnv: string[];
  idempotencyStore?: IdempotencyKeys;
  approvalStore?: Approvals;
}

/** Code, HTTP and MCP skills. A flow's steps take these stages one by one, and instructions are only read. */
const hasHandler = ({ skill }: SkillCall): boolean => KINDS[skill.definition.kind].hasHandler;

/** Every call goes down this list, and its result comes back up. To add a stage, write its file and add a line here. */
export function createPipeline(parts: PipelineParts): GatewayAccess['call'] {
  const { spans, runtimes, breakers, skillEnv, idempotencyStore, approvalStore } = parts;
  return new StageList()
    .add(record(spans))
    .add(authorizeCall)
    .addIf(usesIdempotencyKey, idempotency(idempotencyStore, skillEnv))
    .add(resolveVersion(spans))
    .add(fallback(runtimes, spans, skillEnv))
    .add(markCancelled)
    .add(checkEnabled)
    .add(validateInput)
    .addIf(mayRepeatRequest(approvalStore), repeatedRequest(approvalStore))
    .addIf(hasRules, checkRules)
    .addIf(mayBeHeld, holdForApproval(approvalStore))
    .add(dryRun(runtimes))
    .addIf(hasHandler, circuitBreaker(breakers))
    .addIf(hasHandler, concurrencyLimit())
    .addIf(hasLargeInput, prepareLargeInput)
    .addIf(mayRetry, retry(spans))
    .addIf(forwardsHeaders, forwardHeaders)
    .addIf(hasHandler, checkRunResult(skillEnv))
    .end((call) => runtimes[call.skill.definition.kind].run(call));
}
