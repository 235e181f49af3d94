import { prepareJson, takeTurn } from '@/lib/platform/turns';
import { isLarge } from '@/lib/util/large-json';
import { callerIdOf, type SkillCall, type Stage } from '../context';

/** Writes the JSON of a large value in slices, and then waits for a turn for the step that uses it. */
export async function prepareLarge(caller: string, ...values: unknown[]): Promise<void> {
  for (const value of values) await prepareJson(caller, value);
  await takeTurn(caller);
}

export const hasLargeInput = ({ input }: SkillCall): boolean => isLarge(input);

/** Sending a large input and logging it use the same JSON. */
export const prepareLargeInput: Stage = async (call, next) => {
  await prepareLarge(callerIdOf(call), call.input);
  return next(call);
};
