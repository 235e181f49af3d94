import { isUtf8 } from 'node:buffer';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { msg } from '@/lib/util/message';
import { traceBundle } from '../cache/bundle-inputs';
import type { EntryPoint, ScanContext, VariableUse } from '../context';
import { isWithin } from '../disk';
import { isSecretFile } from '../ignored';
import { lineAt } from '../parsing/source-node';
import { LoadError, notUtf8, quote, type Reporter } from '../problems';
import { tsconfigOf } from './bundler';
import { storeMentioned } from './mentioned-files';
import { storePackageJson } from './packages';
import type { PathMention } from './python-modules';
import type { VersionFiles } from './version-files';

const MAX_SEARCHED_FOR_STATE = 30_000;
const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`/g;
const STRING_OR_COMMENT = new RegExp(String.raw`(${STRING.source})|//.*|/\*[^]*?\*/`, 'g');
const PATH_CALL = /\b(?:join|resolve|URL|readdir\w*|opendir\w*|glob\w*)\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)/g;
const VARIABLE =
  /process\.env\??(?:\.(\w+)\b|(?:\.)?\[["'](\w+)["']\])(?!\s*=[^=])|\{([^{}]*)\}\s*=\s*process\.env\b(?![.[])/g;

export const exportsRun = (exports: string[]): boolean => exports.includes('default') || exports.includes('run');

const textOf = (literal: string) => literal.slice(1, -1).replace(/\$\{[^}]*\}/g, '*');

function* mentionsIn(code: string): Generator<PathMention> {
  for (const { 1: list = '', index } of code.matchAll(PATH_CALL)) {
    if (list.includes('dataDir')) continue;
    const args = list.match(new RegExp(String.raw`\s*(${STRING.source})|(?:[^,(]|\(.*\))+`, 'g')) ?? [];
    const parts = args.map((arg) => arg.trim()).filter((arg) => arg !== '' && arg !== 'import.meta.url');
    const text = parts.map((part) => (/^["'`]/.test(part) ? textOf(part) : '*')).join('/');
    yield { path: text, line: lineAt(code, index), is_path: true };
  }
  for (const { 0: literal, index } of code.matchAll(STRING)) {
    // The slash is that of `__dirname + '/data/rates.json'`.
    const text = textOf(literal).replace(/^\//, '');
    if (/^.{1,300}\.\w{1,8}$/.test(text)) yield { path: text, line: lineAt(code, index), is_path: false };
  }
}

function* variablesIn(code: string, file: string): Generator<VariableUse> {
  for (const { 1: dotted, 2: quoted, 3: unpacked, index } of code.matchAll(VARIABLE)) {
    const names = unpacked?.split(',').map((part) => /^\s*(\w+)/.exec(part)?.[1]) ?? [dotted ?? quoted];
    for (const name of names) if (name) yield { name, place: { file, line: lineAt(code, index) } };
  }
}

/** Top-level variables that a function assigns or adds to. A line that is not indented counts as top-level. */
function* stateIn(code: string, file: string): Generator<VariableUse> {
  for (const { 1: name = '', index } of code.matchAll(/^(?:export )?(?:let|var|const) (\w+)/gm)) {
    const assigns = String.raw`(?:\.\w+|\[[^\]\n]*\])*\s*(?:(?:[-+*/]|\?\?|\|\|)?=(?![=>])|\+\+|--)`;
    const adds = String.raw`(?:\.\w+)*\.(?:push|unshift|pop|shift|splice|set|add|delete|clear)\(`;
    const change = String.raw`(?<![\w.$])(?:${name}(?:${assigns}|${adds})|(?:\+\+|--)${name}\b)`;
    const isShadowed = new RegExp(String.raw`^[ \t].*\b(?:let|var|const) ${name}\b`, 'm').test(code);
    if (!isShadowed && new RegExp(String.raw`^(?:[ \t]|.*(?:=>|\bfunction\b.*\{)).*${change}`, 'm').test(code))
      yield { name, place: { file, line: lineAt(code, index) } };
  }
}

/** A module's text without its comments. */
function codeOf(file: string, bytes: Uint8Array): string {
  const source = Buffer.from(bytes).toString();
  const code = source.replace(STRING_OR_COMMENT, (match, string) => string ?? match.replace(/[^\n]/g, ''));
  // The compiler takes such bytes without a word, and the handler's texts then come out garbled. In a comment they do no harm.
  const garbled = isUtf8(bytes) ? -1 : code.indexOf('\uFFFD');
  if (garbled >= 0) throw notUtf8({ file, line: lineAt(code, garbled) });
  return code;
}

/** Stores what a TypeScript or JavaScript handler needs. */
export async function readNodeCode(
  { disk, bundler }: ScanContext,
  entry: string,
  files: VersionFiles,
  report: Reporter,
): Promise<EntryPoint> {
  const packages = storePackageJson(disk, files);
  const tsconfig = tsconfigOf(disk, files.folder);
  if (tsconfig) files.add(tsconfig);
  const bundle = await bundler.bundle(entry, tsconfig);
  traceBundle(disk, bundle, tsconfig);
  if (!exportsRun(bundle.exports))
    throw new LoadError({ file: entry }, msg('code.no_export'), msg('remedy.export_run'));

  const variables: VariableUse[] = [];
  const state: VariableUse[] = [];
  const imported: EntryPoint['imports'] = [];
  for (const [name, { imports }] of Object.entries(bundle.inputs)) {
    const file = path.resolve(disk.parent, name.replace(/ with \{.*\}$/, ''));
    // Not a file: esbuild's own module for an import with a computed name.
    if (!disk.isFile(file)) continue;
    if (!isWithin(file, disk.parent) || isSecretFile(file)) {
      const message = msg('code.import_not_stored', { file: path.relative(files.folder, file) });
      throw new LoadError({ file: entry }, message, msg('remedy.move_code'));
    }
    files.add(file);
    if (file.endsWith('.json') && !isUtf8(disk.read(file).bytes)) throw notUtf8({ file });
    if (!/\.[cm]?[jt]sx?$/.test(file)) continue;

    const code = codeOf(file, disk.read(file).bytes);
    for (const mention of mentionsIn(code)) storeMentioned(disk, files, file, mention);
    variables.push(...variablesIn(code, file));
    // The search is slow on bundled libraries, whose state is not the author's concern.
    if (code.length <= MAX_SEARCHED_FOR_STATE)
      state.push(
        ...stateIn(
          code.replace(STRING, (text) => text.replace(/[^\n]/g, '')),
          file,
        ),
      );
    for (const { path: specifier, external, original } of imports) {
      // The stored layout must hold every folder that a relative import climbs through.
      if (original) files.raiseRoot(path.resolve(path.dirname(file), /^(\.\.\/)*/.exec(original)?.[0] ?? ''));
      if (original && !external) {
        const place = { file, line: lineAt(code, Math.max(0, code.indexOf(original))) };
        imported.push({ file: path.resolve(disk.parent, specifier), place });
      }
      const wanted = /^(@[\w.-]+\/)?\w[\w.-]*/.exec(specifier)?.[0];
      if (!external || !wanted || isBuiltin(specifier) || packages.installs.includes(wanted)) continue;
      if (!new RegExp(String.raw`(?<!type\s[^;]*)["']${wanted}["'/]`).test(code)) continue;
      const place = { file, line: lineAt(code, code.search(new RegExp(`["']${wanted}["'/]`))) };
      report.warn(place, msg('code.package_not_listed', { name: quote(wanted) }), msg('remedy.list_npm_package'));
    }
  }
  return {
    runtime: 'node',
    entry,
    packages: packages.file,
    importRoots: [],
    module: null,
    variables,
    imports: imported,
    state,
  };
}
