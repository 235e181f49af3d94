import { setFlagsFromString } from 'node:v8';

/**
 * Postgres and Prisma's query compiler are WebAssembly. Left alone, V8 optimises much that they run only while they
 * start, which costs a second of processor time each. Code that stays hot is still optimised.
 */
export function optimiseOnlyHotWasm(): void {
  setFlagsFromString('--wasm-tiering-budget=200000000');
}
