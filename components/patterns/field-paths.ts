/** The fields whose own fields are ours too. Below any other, the names are a user's. */
const NESTED = /^(changes|cases|handler|oauth|plan|teams|\d+)$/;

/** The path of a validation error, with our fields named by `nameOf`. */
export function namedPath(path: string, nameOf: (field: string) => string): string {
  const steps = path.split('.');
  const isOurs = (index: number) => steps.slice(0, index).every((step) => NESTED.test(step));
  return steps.map((step, index) => (isOurs(index) ? nameOf(step) : step)).join('.');
}

/**
 * Finds the form field for the path of a validation error. `cases.0.expect_params.size` belongs to a field
 * named `expect_params`, or else `params`. `inside` is the rest of the path.
 */
export function fieldAt(path: string, names: string[]): { name: string; inside: string[] } | undefined {
  const steps = path.split('.');
  for (const [index, step] of steps.entries()) {
    const name = names.includes(step) ? step : names.find((one) => step.endsWith(`_${one}`));
    if (name) return { name, inside: steps.slice(index + 1) };
  }
}
