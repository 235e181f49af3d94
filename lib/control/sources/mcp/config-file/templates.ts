// Turns the texts of a client's file into ours: `${VAR}` becomes `{VAR}`, and a credential becomes the name of a secret.

import { findCredentials } from '@/lib/domain/skill/credentials';
import { mayBeStored } from '@/lib/gateway/runtimes/process';
import { MessageError } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

/** The value that a name has for the servers being imported. It is null if it is set and cannot be read. */
export type SecretLookup = (name: string) => string | null | undefined;

const VARIABLE = /\$\{([^{}]*)\}/g;
/** Gemini CLI also reads `$VAR`, and Windows `%VAR%`. A password can hold those signs, so it must be the whole value. */
const BARE_VARIABLE = /^((?:Bearer )?)(?:\$([A-Z_][A-Z\d_]*)|%([A-Z_][A-Z\d_]*)%)$/;
const OUR_PLACEHOLDER = /(\{[A-Za-z_]\w*\})/;
const CREDENTIAL_WORD =
  /(key|token|secret|pass(word|wd|phrase)?|pwd|auth(orization)?|credentials?|cookie|signature|dsn|(^|[_-])pat)([_-]|\d*$)|(^|[_-])(pw|jwt|bearer)$/i;
/** These name a setting, even beside a word such as `auth`. */
const SETTING_WORD = /[_-](id|domain|url|uri|host|file|path|dir|name|user|type|mode|method|header|enabled)$/i;
const HARMLESS_VALUE = /^(true|false|yes|no|on|off|none|\d{0,3}|(~|\.{0,2})\/(?!.*[a-z\d+]{14}).*|[a-z]:\\.*)$/i;
/** The options after which a shell or an interpreter takes code. */
const BEFORE_SCRIPT = /^(-[a-z]*c|--eval|-Command)$/;
/** It cannot hold a command of its own. */
const ONE_WORD = /^[\w+=./~-]+$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** It may hold an `@` of its own. */
const PASSWORD_IN_URL = /(?<=:\/\/[^\s/:@]*:)[^\s/@{}]+(?:@[^\s/@{}"',;?#]+)*(?=@)/g;
/** As in `-p hunter2` and `-phunter2`. The letter may stand for a password, key or token, or for a port or package. */
const SHORT_OPTION = /^(-[pPkt])=?(.*)$/s;
const PORT_OR_TRANSPORT = /^(\d{1,5}|[\d.]+(:\d+)+(\/\w+)?|stdio|sse|(streamable-?)?http)$/i;
const LAUNCHER = /(^|\/)(npx|npm|bunx?|node|uvx?|docker|podman)$/;
/** A launcher's own options, which stand before the name of what it runs. */
const LAUNCHER_OPTIONS = /^( (run|exec|-\S+)| (-[epv]|--(env|name|mount|volume|from|with)) (?!-|run |exec )\S+)*$/;
const LONG_OPTION = /^--(?!no-)[\w.-]+$/;
/** Go and Java programs take a long option after one dash. Only whole names count, since `-pmysecret` holds a value. */
const ONE_DASH_CREDENTIAL = /^-((api|access|auth|client|db|secret)[_-]?)?(key|token|secret|pass(word|wd)?)$/i;
/** `--token x` inside a script. A value such as `NAME=x` is judged by its own name. */
const OPTION_IN_TEXT = /(?<![\w-])(--(?!no-)[\w-]+)( +)(?![-$])([^\s&;"'{=]+=*)(?![^\s&;"'])/g;
const NAMED_VALUE = /^(-{0,2}[\w.-]+)(=|: *)(.*)$/s;

const upperName = (text: string): string =>
  text
    .replace(/\W+/g, '_')
    .replace(/^_+|_+$/g, '')
    .toUpperCase();

/** A key has a long run of letters and digits, which a word or a version does not. */
const isRandom = (value: string): boolean =>
  UUID.test(value) ||
  (/^[\w+=.~-]+$/.test(value) &&
    value.split(/[\W_]/).some((run) => run.length >= 20 && /\d/.test(run) && /\D/.test(run)));

function isCredential(label: string, value: string): boolean {
  const forms = [label, label.replace(/(?<=[a-z])(?=[A-Z])/g, '_')];
  const isNamedSo = forms.some((form) => CREDENTIAL_WORD.test(form) && !SETTING_WORD.test(form));
  return (isRandom(value) && !SETTING_WORD.test(label)) || (isNamedSo && !HARMLESS_VALUE.test(value));
}

/** The one-letter options whose value is still in clear and may be a credential. Only the admin can tell. */
export function doubtfulOptions([program = '', ...args]: string[]): string[] {
  const options = args.flatMap((argument, index) => {
    const [, option, attached] = SHORT_OPTION.exec(argument) ?? [];
    const value = attached || args[index + 1] || '';
    const isOfLauncher = LAUNCHER.test(program) && LAUNCHER_OPTIONS.test(['', ...args.slice(0, index)].join(' '));
    const isHarmless = /^(-|\{\w+\}$)/.test(value) || HARMLESS_VALUE.test(value) || PORT_OR_TRANSPORT.test(value);
    return option && !isOfLauncher && !isHarmless && !ONE_DASH_CREDENTIAL.test(argument) ? option : [];
  });
  return [...new Set(options)];
}

/** The texts of one server. */
export class Templates {
  /** The credentials that were taken out, by the name of their secret. */
  readonly values = new Map<string, string>();
  /** The variables that the file names. */
  readonly variables = new Set<string>();
  private isInScript = false;

  constructor(
    private readonly server: string,
    private readonly lookUp: SecretLookup,
    /** The entry's own `env`, which `mcp-remote` and `docker` also read. */
    private readonly env: Record<string, string>,
  ) {}

  /** The value of a variable or a header. `label` is its name. */
  value(label: string, given: string): string {
    const text = this.withVariables(given.replace(/^(bearer|basic)\s+/i, '$1 '), label);
    const [, scheme = '', rest = text] = /^((?:bearer|basic|token) +)(.*)$/is.exec(text) ?? [];
    const isWhole = !this.namesVariable(rest) && !/^https?:\/\//.test(rest) && rest.trim() && this.mayHide(rest);
    if (isWhole && (scheme || isCredential(label, rest))) return scheme + this.store(label, rest);
    return scheme + this.withoutCredentials(label, rest);
  }

  /** The program itself is never hidden, because an admin must see what will run. */
  command([program = '', ...args]: string[]): string[] {
    const templates = args.map((argument, index) => {
      const before = args[index - 1] ?? '';
      this.isInScript = BEFORE_SCRIPT.test(before) || (/^-[ep]$/.test(before) && !/docker|podman/.test(program));
      const [, name, sign, value = ''] =
        (!this.isInScript && !argument.includes('://') && NAMED_VALUE.exec(argument)) || [];
      if (name && sign === '=') return name + sign + this.value(name, value);
      if (name && CREDENTIAL_WORD.test(name)) return name + sign + this.value(name, value);
      const isOptionValue = (LONG_OPTION.test(before) || ONE_DASH_CREDENTIAL.test(before)) && !argument.startsWith('-');
      return this.value(isOptionValue ? before : '', argument);
    });
    this.isInScript = false;
    return [this.withVariables(program), ...templates];
  }

  withVariables(text: string, label = ''): string {
    const braced = text.replace(BARE_VARIABLE, (_, before, unix, windows) => `${before}\${${unix ?? windows}}`);
    return braced.replace(VARIABLE, (whole, inside: string) => {
      if (inside === '/' || inside === 'pathSeparator') return '/';
      if (inside === 'userHome') return '{HOME}';
      if (inside.startsWith('input:')) return this.variable(this.nameOf(inside.slice('input:'.length)));
      const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inside) ?? [];
      if (!name || /^(workspace\w+|CLAUDE_(PLUGIN_ROOT|PROJECT_DIR))$/.test(name))
        throw new MessageError(
          msg('mcp.config_client_variable', { variable: name ? whole : `\${${inside.split(':')[0]}}` }),
        );
      const own = Object.hasOwn(this.env, name) ? this.env[name] : undefined;
      if (own !== undefined && name !== label && !own.includes(name)) return this.ownVariable(name, own);
      if (fallback === undefined || this.lookUp(name) !== undefined) return this.variable(name);
      return isCredential(name, fallback) ? this.store(name, fallback) : fallback;
    });
  }

  /** Its value is read without the other variables, so that two which name each other do not loop. */
  private ownVariable(name: string, value: string): string {
    const inner = Object.assign(new Templates(this.server, this.lookUp, {}), {
      values: this.values,
      variables: this.variables,
    });
    return inner.value(name, value);
  }

  /** Replaces the credentials inside a longer text, such as a URL, a connection string or JSON. */
  private withoutCredentials(label: string, text: string): string {
    const [, user = '', afterHost = ''] = /^\w+:\/\/(?:([^/?#:@]*)@)?[^/?#]*(.*)$/s.exec(text) ?? [];
    // Some launchers take JSON inside a JSON string, where each quote is escaped.
    const named = text.matchAll(/(?<![\w-])([\w-]+)(?:\\?"\s*:\s*\\?"((?:[^"\\]|\\[^"])+)|=([^\s&;"']+))/g);
    const found = [
      ...findCredentials({ body: text }).map(({ where, value }) => [where === 'body' ? '' : where, value]),
      ...Array.from(named, ([, name = '', inJson, plain = '']) => [name, inJson ?? plain]).filter(
        ([name = '', value = '']) => isCredential(name, value) && !value.includes('{'),
      ),
      ...[user, ...afterHost.split(/[/?#]/)].flatMap((part) =>
        isRandom(part) && !/=./.test(part) ? [['', part]] : [],
      ),
    ].sort(([, a = ''], [, b = '']) => b.length - a.length);
    // A password may also be the user's name or the scheme, as in postgres://postgres:postgres@db.
    const start = text
      .replace(PASSWORD_IN_URL, (word) => this.store(label || 'password', word))
      .replace(OPTION_IN_TEXT, (whole, option, gap, value) =>
        isCredential(option, value) ? option + gap + this.store(option, value) : whole,
      );
    return found.reduce(
      (rest, [where = '', value = '']) =>
        text.includes(`:${value}@`)
          ? rest
          : rest
              .split(OUR_PLACEHOLDER)
              .map((part, index) =>
                index % 2 ? part : part.replaceAll(value, () => this.store(where || label, value)),
              )
              .join(''),
      start,
    );
  }

  /** A password may hold braces of its own. */
  private namesVariable(text: string): boolean {
    return /^\{[A-Z_][A-Z\d_]*\}$/.test(text) || [...this.variables, 'HOME'].some((name) => text.includes(`{${name}}`));
  }

  /** An admin must see all of the code that will run. */
  private mayHide(value: string): boolean {
    return !this.isInScript || ONE_WORD.test(value);
  }

  private variable(name: string): string {
    this.variables.add(name);
    return `{${name}}`;
  }

  private nameOf(label: string): string {
    const [server, own] = [upperName(this.server), upperName(label).slice(0, 100) || 'SECRET'];
    const name = own.startsWith(`${server}_`) ? own : `${server}_${own}`;
    return mayBeStored(name) ? name : `MCP_${name}`;
  }

  /** It never takes a name that has another value, so two servers can use one variable and no secret is replaced. */
  private store(label: string, value: string): string {
    if (!this.mayHide(value)) return value;
    const base = this.nameOf(label);
    for (let number = 1; ; number++) {
      const name = number === 1 ? base : `${base}_${number}`;
      const taken = this.values.has(name) ? this.values.get(name) : this.lookUp(name);
      if (taken !== undefined && taken !== value) continue;
      this.values.set(name, value);
      return this.variable(name);
    }
  }
}
