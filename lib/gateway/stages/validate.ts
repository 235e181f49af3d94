import { visibleTo } from '@/lib/domain/access/authorize';
import { combine } from '@/lib/util/collections';
import type { Stage } from '../context';
import { checkInput } from '../validation/checks';
import { invalidParams } from '../validation/failures';
import { withPatternsOrRefusal } from '../validation/patterns';

/** Checks the input against the skill's parameters, after repairing what a model often gets wrong. */
export const validateInput: Stage = async (call, next) => {
  const checking = withPatternsOrRefusal(call.request.caller, () => checkInput(call.skill.definition, call.input));
  const done = checking instanceof Promise ? await checking : checking;
  if (done.refusal) return { outcome: done.refusal };
  const checked = done.result;
  const { input } = checked;
  if (!checked.valid) {
    const others = visibleTo(call.request.caller.actor, call.gateway.skills()).values();
    return { outcome: invalidParams(call.name, checked.faults, others), input };
  }
  const result = await next(input === call.input ? call : combine(call, { input }));
  return combine(result, { input, inputValid: true, warnings: checked.warnings.concat(result.warnings ?? []) });
};
