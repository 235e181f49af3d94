// The variables that npm and pip get.
import { unescape as decodeQuery } from 'node:querystring';
import { messageOf } from '@/lib/util/errors';
import { inherit, isBasic } from './environment';

const CREDENTIAL_NAME = /token|secret|passw|credential|auth(?!_sock)|key$/i;

const anyOf = (...patterns: string[]): RegExp => new RegExp(`^(${patterns.join('|').replaceAll(' ', '|')})$`, 'i');

/** The installers' own settings, which may hold the credentials of a registry. */
const INSTALLER_SETTING = anyOf('npm_config_.* PIP_.* NETRC SSH_AUTH_SOCK (HTTPS?|ALL|NO)_PROXY');
/** What installers and the builds that they start need of the machine, unless it is named like a credential. */
const BUILD_SETTING = anyOf(
  'USER LOGNAME SHELL TMP TEMP CI XDG_.* SOURCE_DATE_EPOCH',
  'SSL_CERT_(FILE|DIR) NIX_SSL_CERT_FILE (REQUESTS|CURL)_CA_BUNDLE OPENSSL_(CONF|DIR|LIB_DIR|INCLUDE_DIR)',
  'NODE_(EXTRA_CA_CERTS|OPTIONS|ENV|TLS_REJECT_UNAUTHORIZED|USE_.*|GYP_.*) NODEJS_ORG_MIRROR PYTHON(PATH|HOME|USERBASE|UTF8)?',
  'GIT_(SSH.*|SSL_.*|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|ASKPASS|TERMINAL_PROMPT)',
  '(PYENV|NVM|NODENV|ASDF|MISE|VOLTA|COREPACK|CONDA|NIX|CMAKE|CARGO|RUSTUP|CCACHE|PKG_CONFIG)_.* VIRTUAL_ENV',
  'CC CXX FC AR LD (C|CXX|CPP|F|LD|ARCH|MAKE|RUST)FLAGS (C|C_INCLUDE_|CPLUS_INCLUDE_|LIBRARY_|LD_LIBRARY_|DYLD_LIBRARY_)PATH',
  'SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET (JAVA|CUDA)_HOME',
);

const isForBuilds = (name: string): boolean =>
  isBasic(name) || (BUILD_SETTING.test(name) && !CREDENTIAL_NAME.test(name));

/** The names in `SKILLOPS_INSTALL_ENV`. */
export const listedForInstalls = (): string[] => process.env.SKILLOPS_INSTALL_ENV?.split(/[\s,]+/) ?? [];

/** Any package can run code while it is installed, so installers get what they need, `SKILLOPS_INSTALL_ENV` and `also`. */
export function installerEnvironment(also: (name: string) => boolean = () => false): NodeJS.ProcessEnv {
  const listed = listedForInstalls();
  return inherit((name) => isForBuilds(name) || INSTALLER_SETTING.test(name) || listed.includes(name) || also(name));
}

/** The variables that a configuration file or a list of packages names, as in `${NPM_TOKEN}`. */
export const variablesIn = (text: string): string[] => text.match(/(?<=^[^#;\n]*\$\{)\w+(?=\??\})/gm) ?? [];

/** Adds to a failed install's error what to do about the variables that its files name and that it did not get. */
export function explainWithheld(error: unknown, named: string[], env: NodeJS.ProcessEnv): never {
  const withheld = [...new Set(named)].filter((name) => !(name in env));
  if (withheld.length === 0) throw error;
  const advice = `The installer did not get ${withheld.join(', ')}. Set it on the server, and list it in SKILLOPS_INSTALL_ENV.`;
  throw new Error(`${messageOf(error)}\n${advice}`);
}

/** The values in an environment that an error must not show. */
export function credentialsIn(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value = '']) => {
    const isHarmless = isForBuilds(name) || (INSTALLER_SETTING.test(name) && !CREDENTIAL_NAME.test(name));
    const passwords = [...value.matchAll(/:\/\/[^\s/:]*:([^\s/]+)@/g)].map(([, password = '']) => password);
    return [...(isHarmless ? [] : [value]), ...passwords, ...passwords.map((password) => decodeQuery(password))];
  });
}
