import { LRUCache } from 'lru-cache';
import { Masker } from '@/lib/domain/call/mask';
import { findCredentials, looksRandom } from '@/lib/domain/skill/credentials';
import { getOrCreate } from '@/lib/util/collections';
import { type SecretHolder, storedSecrets } from './stored-secrets';

/** `SHOP_API_KEY` and `PGPASSWORD` name credentials. `MAX_TOKENS`, `AUTH_DOMAIN` and `AWS_ACCESS_KEY_ID` do not. */
const CREDENTIAL_NAME =
  /(KEY|TOKEN|SECRET|PASSW(OR)?D|CREDENTIALS?|AUTH|DSN)(_|\d*$)(?!(\w+_)?(ID|DOMAIN|URL|HOST|FILE|PATH|NAME|USER)$)/i;
/** `SKILLOPS_SKILL_ENV` also carries harmless values such as a region. A log masks every name that matches this. */
const MAY_BE_SECRET = /key|token|secret|passw|credential|auth|dsn|_url$/i;
const SERVER_CREDENTIAL = /^(SKILLOPS_\w*(KEY|TOKEN|SECRET)|PGPASSWORD)$/;
const OTEL_HEADERS = /^OTEL_EXPORTER_OTLP_\w*HEADERS$/;
/** A shorter value, such as a port or `true`, would hide harmless parts of a result. */
const MIN_IN_RESULTS = 8;

const valuesOf = (name: string): string[] => (process.env[name] ? [process.env[name]] : []);

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The password or key inside a URL, which an error often repeats without the rest. */
const insideUrl = (url: string): string[] => findCredentials({ url }).flatMap(({ value }) => [value, decoded(value)]);

/** The characters of base64 that depend on the value alone, at each of the three places where it can begin. */
function inBase64(value: string): string[] {
  const bits = 8 * Buffer.byteLength(value);
  return [0, 1, 2].map((before) =>
    Buffer.from(' '.repeat(before) + value)
      .toString('base64')
      .slice(Math.ceil((8 * before) / 6), Math.floor((8 * before + bits) / 6)),
  );
}

const formsOf = (value: string): string[] => {
  const parts = [value, ...insideUrl(value)].filter(looksRandom);
  return [value, ...parts, ...parts.flatMap(inBase64)];
};

function serverCredentials(): string[] {
  const names = Object.keys(process.env);
  const headers = names.filter((name) => OTEL_HEADERS.test(name)).flatMap(valuesOf);
  return [
    ...names.filter((name) => SERVER_CREDENTIAL.test(name)).flatMap(valuesOf),
    ...names
      .filter((name) => /^(SKILLOPS_|DATABASE_URL$)/.test(name))
      .flatMap(valuesOf)
      .flatMap(insideUrl),
    ...headers.flatMap((list) => list.split(',').flatMap((pair) => decoded(pair.replace(/^.*?=/, '')).split(' '))),
  ];
}

const declared = new Set<string>();
let globalMasker: Masker | undefined;
/** The version of the stored secrets that the maskers were made from. */
let maskedVersion = storedSecrets.version;
const maskers = new LRUCache<string, Masker>({ max: 1000 });
/** By the list itself, so that a call need not build a key for `maskers`. */
let maskerOfScopes = new WeakMap<string[], Masker>();
/** A call asks for its skill's maskers about ten times. */
let maskersOfHolder = new WeakMap<SecretHolder, Record<string, Masker>>();

/** Notes variables that skills or MCP servers may read, so that their values are hidden from everyone else too. */
export function declareSecrets(names: string[]): void {
  const fresh = names.filter((name) => !declared.has(name) && process.env[name]);
  for (const name of fresh) declared.add(name);
  if (fresh.length) globalMasker = undefined;
}

/** The parts of a value that are surely a credential. */
const credentialsIn = (name: string, value: string): string[] =>
  (CREDENTIAL_NAME.test(name) ? [value] : insideUrl(value)).filter(looksRandom);

const storedCredentials = (scopes: string[]): string[] =>
  storedSecrets.maskedIn(scopes).flatMap(({ name, value }) => credentialsIn(name, value));

/**
 * Hides what is surely a credential, whoever shows it: the server's own, and those of the declared variables and the
 * install's secrets whose name and value both look like one. `REGION=us-east-1` is not among them, since other skills may
 * return that value too. Nor is any team's secret, or a team could hide a text of its choice from all the others.
 */
export function secretMasker(): Masker {
  if (globalMasker && maskedVersion === storedSecrets.version) return globalMasker;
  maskers.clear();
  maskerOfScopes = new WeakMap();
  maskersOfHolder = new WeakMap();
  maskedVersion = storedSecrets.version;
  const variables = [...declared].flatMap((name) => valuesOf(name).flatMap((value) => credentialsIn(name, value)));
  const values = [...serverCredentials().filter(looksRandom), ...variables, ...storedCredentials([''])];
  globalMasker = new Masker([], new Masker(values.flatMap(formsOf)));
  return globalMasker;
}

function scopedMasker(scopes: string[]): Masker {
  const base = secretMasker();
  if (!scopes.length) return base;
  const create = () => new Masker([], new Masker(storedCredentials(scopes).flatMap(formsOf), base));
  return getOrCreate(maskerOfScopes, scopes, () => getOrCreate(maskers, JSON.stringify(scopes), create));
}

/** As `secretMasker`, with the credentials of this skill's team. */
export const teamMasker = (holder: SecretHolder): Masker => scopedMasker(storedSecrets.scopesOf(holder));

/** As `secretMasker`, with the credentials of every team. It is for the server's own output. */
export const outputMasker = (): Masker => scopedMasker(storedSecrets.teamScopes);

const inlineCredentialCache = new WeakMap<object, string[]>();

function inlineCredentials({ remote }: SecretHolder): string[] {
  if (typeof remote !== 'object' || !remote) return [];
  return getOrCreate(inlineCredentialCache, remote, () =>
    findCredentials(remote).flatMap(({ value }) => (looksRandom(value) ? value : [])),
  );
}

function scopesOfAll(holders: SecretHolder[]): string[] {
  const [only] = holders;
  if (only && holders.length === 1) return storedSecrets.scopesOf(only);
  return [...new Set(holders.flatMap((holder) => storedSecrets.scopesOf(holder)))];
}

/** Every value that a name has, or had lately, for a holder with these scopes. */
const heldValues = (name: string, scopes: string[]): string[] => [
  ...valuesOf(name),
  ...storedSecrets.valuesNamed(name, ['', ...scopes]),
];

/**
 * As `teamMasker`, with every secret of these holders, whatever it looks like. A `result` must stay usable, so it
 * keeps short values and shared addresses that are not named like a credential. Errors and logs keep none.
 */
export function maskerFor(holders: SecretHolder[], skillEnv: string[], use: 'result' | 'log'): Masker {
  const [only] = holders;
  if (!only || holders.length > 1) return findMasker(holders, skillEnv, use);
  // This call clears `maskersOfHolder` if a secret has changed.
  secretMasker();
  const known = getOrCreate(maskersOfHolder, only, (): Record<string, Masker> => ({}));
  const key = skillEnv.length ? `${use} ${skillEnv}` : use;
  known[key] ??= findMasker(holders, skillEnv, use);
  return known[key];
}

function findMasker(holders: SecretHolder[], skillEnv: string[], use: 'result' | 'log'): Masker {
  const scopes = scopesOfAll(holders);
  const base = scopedMasker(scopes);
  if (!skillEnv.length && holders.every(({ secrets, remote }) => !secrets.length && !remote)) return base;
  const isHidden = (name: string, value: string): boolean =>
    use === 'log' || CREDENTIAL_NAME.test(name) || value.length >= MIN_IN_RESULTS;
  const shared = skillEnv.filter((name) => (use === 'log' ? MAY_BE_SECRET : CREDENTIAL_NAME).test(name));
  const values = [
    ...holders.flatMap((holder) =>
      holder.secrets.flatMap((name) =>
        heldValues(name, storedSecrets.scopesOf(holder)).filter((value) => isHidden(name, value)),
      ),
    ),
    ...shared.flatMap((name) => heldValues(name, scopes)).filter((value) => use === 'log' || looksRandom(value)),
    ...holders.flatMap(inlineCredentials),
  ];
  if (!values.length) return base;
  const key = [scopes.length, ...scopes, ...new Set(values)].join('\0');
  return getOrCreate(maskers, key, () => new Masker(values.flatMap(formsOf), base));
}
