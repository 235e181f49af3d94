import { freesKey, type IdempotencyKeys, type KeyedResult } from './store';

/** For a scenario, which sends one request several times in a row and must leave no key behind. */
export function memoryIdempotencyStore(): IdempotencyKeys {
  const answers = new Map<string, KeyedResult>();
  return {
    async once({ name, idempotencyKey, request }, _, work) {
      const key = `${name}\0${idempotencyKey}`;
      const earlier = answers.get(key);
      if (earlier) return earlier;
      const result = await work();
      if (!freesKey(result)) answers.set(key, { ...result, replayOf: request.traceId });
      return result;
    },
  };
}
