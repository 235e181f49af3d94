import { existsSync, readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { packagePath } from './paths';

const BUNDLES = packagePath('dist');
const BUNDLES_URL = pathToFileURL(BUNDLES).href;

/** Rewrites the places in a stack from our bundles to their source. Node can do this too, but keeps every map in memory. */
export function inSourceLines(text: string): string {
  return text.replace(/(file:\S+)\/([\w.-]+\.js):(\d+):(\d+)/g, (place, folder, name, line, column) => {
    const file = path.join(BUNDLES, `${name}.map`);
    if (folder !== BUNDLES_URL || !existsSync(file)) return place;
    const origin = new SourceMap(JSON.parse(readFileSync(file, 'utf8'))).findOrigin(Number(line), Number(column));
    return 'fileName' in origin ? `${path.join(BUNDLES, origin.fileName)}:${origin.lineNumber}` : place;
  });
}
