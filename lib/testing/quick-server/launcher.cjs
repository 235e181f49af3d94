// Runs the bundle beside this file from V8's code cache. The first run writes the cache.
const { existsSync, readFileSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const { setFlagsFromString } = require('node:v8');
const { Script } = require('node:vm');

const filename = path.join(__dirname, 'bundle.cjs');
const cache = path.join(__dirname, 'bundle.cache');
const source = `(function (require, __filename, __dirname) {${readFileSync(filename, 'utf8')}\n})`;

if (!existsSync(cache)) {
  // Without this flag, V8 compiles a function at its first call, and the cache would hold almost nothing.
  setFlagsFromString('--no-lazy');
  const compiled = new Script(source, { filename });
  setFlagsFromString('--lazy');
  writeFileSync(cache, compiled.createCachedData());
}
const script = new Script(source, { filename, cachedData: readFileSync(cache) });
// Only now, because V8 refuses a cache that was made under other flags.
for (const flag of process.env.TEST_V8_FLAGS?.split(' ') ?? []) setFlagsFromString(flag);
script.runInThisContext()(require, filename, __dirname);
