import { failed, invalidResultHint, type Outcome } from '@/lib/domain/call/outcome';
import type { ErrorCode } from '@/lib/domain/call/schema';
import type { Definition } from '@/lib/domain/skill/definition';
import { offeredDefinitions } from '@/lib/domain/skill/resolve';
import { suppliersOf } from '@/lib/domain/skill/suppliers';
import type { SkillState } from '@/lib/domain/skill/version';
import type { ValidationFault } from './describe-errors';

function withFaults(code: ErrorCode, prefix: string, faults: ValidationFault[], hint: string): Outcome {
  const message = prefix + faults.map((fault) => fault.message).join(' ');
  return failed(code, message, { hint, faults: faults.map(({ path, message }) => ({ path, message })) });
}

export function invalidParams(name: string, faults: ValidationFault[], skills: Iterable<SkillState>): Outcome {
  const others = offeredDefinitions(skills).filter((skill) => skill.name !== name);
  const advice = faults.flatMap(({ path, shownPath = path, advice, missing }) => {
    const suppliers = suppliersOf(missing ?? path, others).map((skill) => skill.name);
    if (suppliers.length) return [advice, `Get ${shownPath} from ${suppliers.join(' or ')}, or ask the user.`];
    return [advice, missing && `If the conversation does not give ${shownPath}, ask the user.`];
  });
  const hint = [...new Set(advice.filter(Boolean)), 'Then call again.'].join(' ');
  return withFaults('INVALID_PARAMS', '', faults, advice.some(Boolean) ? hint : 'Fix the input and call again.');
}

export function invalidResult(definition: Definition, faults: ValidationFault[]): Outcome {
  const prefix = 'The result does not match what the skill declares: ';
  return withFaults('INVALID_RESULT', prefix, faults, invalidResultHint(definition));
}
