/** What replaces a sensitive value or a secret. It is apart from `mask.ts`, which the routing thread need not load. */
export const MASK = '[masked]';
