import { setFlagsFromString } from 'node:v8';

/** A process in a test lives too briefly to win back most of what V8 would spend on optimising it. Hot loops still are. */
export const OPTIMISE_LESS = ['--interrupt-budget=1000000', '--wasm-tiering-budget=2000000000'];

export function optimiseLess(): void {
  for (const flag of OPTIMISE_LESS) setFlagsFromString(flag);
}
