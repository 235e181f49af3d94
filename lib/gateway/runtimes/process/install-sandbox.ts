// The sandbox of one install. A package can run code there, so it gets no credential and shares no cache.
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { type SandboxSettings, sandboxWith } from '@/lib/platform/sandbox';
import { succeeds } from '@/lib/util/async';
import { installerEnvironment, listedForInstalls } from './installer-environment';
import type { ProgramOptions } from './run-program';

const CREDENTIAL = /token|secret|passw|auth|key|netrc|client.cert|certfile/i;
/** These name places outside the sandbox. Without them, the installers use their private home. */
const OUTSIDE =
  /^(XDG_.*|TE?MP|(CARGO|COREPACK)_HOME|CCACHE_DIR|PIP_(CACHE_DIR|CONFIG_FILE)|npm_config_(cache|(user|global)config))$/i;
/** The settings that name a file or folder which an installer reads. */
const NAMES_A_PATH = /^(npm_config_|pip_)?(cafile|cert|find.links|constraint)$/i;

type Setting = [name: string, value: string];
export type InstallerOptions = Pick<ProgramOptions, 'sandbox' | 'env'>;

const npmSetting = (name: string) =>
  process.env[`npm_config_${name}`] ?? process.env[`NPM_CONFIG_${name.toUpperCase()}`];

/** The machine's and the user's npm settings. A later file wins. */
export function npmConfigFiles(): string[] {
  const prefix = npmSetting('prefix') ?? path.resolve(process.execPath, '../..');
  const machine = npmSetting('globalconfig') ?? path.join(prefix, 'etc/npmrc');
  return ['/etc/npmrc', machine, npmSetting('userconfig') ?? path.join(homedir(), '.npmrc')];
}

function pipConfigFiles(): string[] {
  const { XDG_CONFIG_HOME = path.join(homedir(), '.config'), PIP_CONFIG_FILE = [] } = process.env;
  const own = [path.join(homedir(), '.pip/pip.conf'), path.join(XDG_CONFIG_HOME, 'pip/pip.conf'), PIP_CONFIG_FILE];
  return ['/etc/xdg/pip/pip.conf', '/etc/pip.conf', ...own.flat()];
}

/** A `${NAME}` stays, since it gives only what `SKILLOPS_INSTALL_ENV` lists. */
const withoutLogins = (text: string): string => text.replace(/(?<=:\/\/)(?![^\s/]*\$\{\w+\}@)[^\s/]*@/g, '');

const settingIn = (line: string): Setting => {
  const [, name = '', value = ''] = /^([^=]*)=(.*)/.exec(line) ?? [];
  return [name.trim(), value.trim()];
};

/** The lines of a settings file that name no credential and no cache. A comment may hold an old credential. */
async function harmlessLines(file: string): Promise<string[]> {
  const text = await readFile(file, 'utf8').catch(() => '');
  return withoutLogins(text)
    .split(/\r?\n/)
    .filter((line) => {
      const [name, value] = settingIn(line);
      const isCredential = CREDENTIAL.test(name.split(':').at(-1) ?? '') && !/^"?\$\{\w+\}"?$/.test(value);
      return !isCredential && !/^([#;]|cache(.dir)?$)/.test(name || line.trim());
    });
}

function environment(): Setting[] {
  const listed = listedForInstalls();
  return Object.entries(installerEnvironment()).flatMap(([name, value = '']): Setting[] => {
    if (listed.includes(name)) return [[name, value]];
    return CREDENTIAL.test(name) || OUTSIDE.test(name) ? [] : [[name, withoutLogins(value)]];
  });
}

/** Runs `install` with a sandbox that can write only to `dir` and to a home of its own, which is removed afterwards. */
export async function inInstallSandbox(
  settings: SandboxSettings,
  dir: string,
  install: (options: InstallerOptions) => Promise<unknown>,
): Promise<void> {
  const home = await mkdtemp(`${dir}-home-`);
  try {
    const npm = (await Promise.all(npmConfigFiles().map(harmlessLines))).flat();
    const pip = await Promise.all(pipConfigFiles().map(harmlessLines));
    await writeFile(path.join(home, '.npmrc'), npm.join('\n'));
    for (const [index, lines] of pip.entries()) {
      await mkdir(path.join(home, `.config/${index}/pip`), { recursive: true });
      await writeFile(path.join(home, `.config/${index}/pip/pip.conf`), lines.join('\n'));
    }
    const variables = environment();
    const read = [...variables, ...[...npm, ...pip.flat()].map(settingIn)]
      .filter(([name]) => NAMES_A_PATH.test(name))
      .flatMap(([, value]) => value.replaceAll('file://', '').split(/\s+/));
    const XDG_CONFIG_DIRS = pip.map((_, index) => `/tmp/.config/${index}`).join(':');
    await install({
      sandbox: sandboxWith(settings, { read, write: [dir], tmp: home, network: true }),
      env: { ...Object.fromEntries(variables), XDG_CONFIG_DIRS } as unknown as NodeJS.ProcessEnv,
    });
  } finally {
    // What cannot be removed now is left to the hourly clean-up.
    await succeeds(rm(home, { recursive: true, force: true }));
  }
}
