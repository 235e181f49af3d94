import type { Definition } from './definition';
import { propertiesOf, requiredOf } from './parameters';

const MAX_SUPPLIERS = 3;

/** Skills that give a field without needing it, and are safe to call just for that. */
export function suppliersOf(field: string, skills: Definition[]): Definition[] {
  return skills
    .filter(
      ({ read_only, returns }) =>
        read_only && (Object.hasOwn(propertiesOf(returns), field) || requiredOf(returns).includes(field)),
    )
    .filter(({ parameters }) => !requiredOf(parameters).includes(field))
    .slice(0, MAX_SUPPLIERS);
}
