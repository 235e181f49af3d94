import type * as Regexpp from '@eslint-community/regexpp';
import type * as Re2js from 're2js';

/** Loads a package when it is first needed. Validation is synchronous, so `import()` will not do. */
function lazy<Exports>(name: string): () => Exports {
  let loaded: Exports | undefined;
  // The console's bundle reaches this file through lint, and could not hold an import of `node:module`.
  return () => {
    loaded ??= process.getBuiltinModule('node:module').createRequire(import.meta.url)(name) as Exports;
    return loaded;
  };
}

export const regexpp = lazy<typeof Regexpp>('@eslint-community/regexpp');
export const re2js = lazy<typeof Re2js>('re2js');
export const ajvFormats = lazy<typeof import('ajv-formats/dist/formats.js')>('ajv-formats/dist/formats.js');

/** For work under a time limit, which must not stop a package while it loads. */
export function loadPatternLibraries(): void {
  regexpp();
  re2js();
}
