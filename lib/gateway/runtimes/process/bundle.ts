// This also runs in a sandbox, which has no package but esbuild.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { type BuildFailure, build, type Format, type Plugin, transform } from 'esbuild';

export interface BundledHandler {
  code: string;
  isCommonJs: boolean;
}

const REQUIRE_IN_ESM =
  "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);";

/** In a bundle, `import.meta.url` and `__dirname` would name the bundle. This keeps each module's own path. */
const keepLocations: Plugin = {
  name: 'keep-locations',
  setup(bundler) {
    bundler.onLoad({ filter: /\.[cm]?[jt]s$/ }, async ({ path: file }) => {
      const source = await readFile(file, 'utf8');
      if (!/import\.meta|__dirname|__filename/.test(source)) return undefined;
      const [filename, dirname] = [JSON.stringify(file), JSON.stringify(path.dirname(file))];
      const located = await transform(source, {
        loader: file.endsWith('ts') ? 'ts' : 'js',
        target: 'node20',
        sourcefile: file,
        sourcemap: 'inline',
        define: {
          'import.meta.url': JSON.stringify(pathToFileURL(file)),
          'import.meta.filename': filename,
          'import.meta.dirname': dirname,
          __filename: filename,
          __dirname: dirname,
        },
      }).catch(() => undefined);
      // A file that does not parse is left to the bundler, which reports its place.
      return located && { contents: located.code, loader: 'js' };
    });
  },
};

/** Leaves installed packages to Node. A missing one stays with esbuild, which names the line that asks for it. */
function leavePackages(root: string): Plugin {
  return {
    name: 'leave-packages',
    setup(bundler) {
      bundler.onResolve({ filter: /^[^./#]/ }, async ({ path: name, kind, resolveDir, pluginData }) => {
        if (pluginData) return undefined;
        const found = await bundler.resolve(name, { kind, resolveDir, pluginData: true });
        const installed = found.errors.length === 0 && !found.path.startsWith(root + path.sep);
        return installed ? { path: name, external: true } : undefined;
      });
    },
  };
}

async function bundle(root: string, entry: string, outfile: string, format: Format): Promise<BundledHandler> {
  try {
    const { outputFiles, metafile } = await build({
      absWorkingDir: root,
      entryPoints: [path.join(root, entry)],
      outfile,
      format,
      bundle: true,
      platform: 'node',
      target: 'node20',
      banner: format === 'esm' ? { js: REQUIRE_IN_ESM } : {},
      sourcemap: 'inline',
      sourcesContent: false,
      keepNames: true,
      metafile: true,
      write: false,
      logLevel: 'silent',
      plugins: [keepLocations, leavePackages(root)],
    });
    return { code: outputFiles?.[0]?.text ?? '', isCommonJs: metafile?.inputs[entry]?.format === 'cjs' };
  } catch (error) {
    const lines = (error as Partial<BuildFailure>).errors?.slice(0, 5).map(({ text, location }) => {
      const file = location && path.relative(root, path.resolve(root, location.file));
      return location ? `${text} (${file}, line ${location.line})` : text;
    });
    throw lines ? new Error(lines.join('\n')) : error;
  }
}

/** `stem` is the path that the result will have, without its extension. */
export async function bundleHandler(root: string, entry: string, stem: string): Promise<BundledHandler> {
  const esm = await bundle(root, entry, `${stem}.mjs`, 'esm');
  // An ES module is always strict, which older CommonJS code does not expect.
  return esm.isCommonJs ? bundle(root, entry, `${stem}.cjs`, 'cjs') : esm;
}
