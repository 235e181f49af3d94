import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { getOrCreate, groupBy } from '@/lib/util/collections';
import { HOUR_MS } from '@/lib/util/time';

/** A value that has been replaced stays masked this long, since a call that began with it may still return it. */
const STILL_MASKED_MS = 2 * HOUR_MS;

/** A skill's definition, or an MCP server: the secrets that it names, and its address. */
export interface SecretHolder {
  secrets: string[];
  remote?: unknown;
  /** A skill's name. */
  name?: string;
  /** An MCP server's name. */
  server?: string;
  /** For an MCP server that is being added or moved: the team that it is to have. */
  team?: string | null;
}

interface LoadedSecrets {
  /** `value` is null if it cannot be decrypted. */
  secrets: { name: string; team: string | null; value: string | null }[];
  /** Only the skills that have a team. */
  skills: { name: string; team: string | null }[];
  servers: { name: string; team: string | null }[];
  whyUnreadable: string;
}

/** The stored secrets that one holder gets. */
export interface GrantedSecrets {
  /** Changes whenever another field does. */
  id: string;
  team: string | null;
  values: Record<string, string>;
  /** Set if one of them cannot be decrypted. The holder must then not run, or it would use a variable in its place. */
  error: string | null;
}

/** `scope` says whose results and traces mask it: everyone's (''), a team's, or one skill's or server's. */
interface MaskedValue {
  scope: string;
  name: string;
  value: string;
}

const NOTHING: GrantedSecrets = { id: '', team: null, values: {}, error: null };

/** A name has no `/`, so this is one text for each name and team. */
export const secretId = (name: string, team: string | null): string => (team ? `${name}/${team}` : name);

const teamScope = (team: string | null | undefined): string => (team ? `team ${team}` : '');
const ownScope = ({ name, server }: Partial<SecretHolder>): string =>
  name === undefined ? `server ${server}` : `skill ${name}`;

/** The decrypted secrets, in memory, with the team that each skill and MCP server has now. */
class StoredSecrets {
  /** Raised whenever the values to mask have changed. */
  version = 0;
  /** Every scope that has values to mask, apart from everyone's. */
  teamScopes: string[] = [];
  private scopes = new WeakMap<SecretHolder, string[]>();
  private loaded: LoadedSecrets = { secrets: [], skills: [], servers: [], whyUnreadable: '' };
  private values = new Map<string, string | null>();
  /** By the scope of the skill or server. */
  private teams = new Map<string, string | null>();
  private granted = new WeakMap<SecretHolder, Map<string, GrantedSecrets>>();
  private masked = new Map<string, MaskedValue[]>();
  private maskedByName = new Map<string, MaskedValue[]>();
  private readonly former = new Set<MaskedValue[]>();
  private readonly keys = new Set<string>();

  load(loaded: LoadedSecrets): void {
    if (isDeepStrictEqual(loaded, this.loaded)) return;
    const [before, teamsBefore] = [this.current(), this.teams];
    this.loaded = loaded;
    this.values = new Map(loaded.secrets.map(({ name, team, value }) => [secretId(name, team), value]));
    this.teams = new Map([
      ...loaded.skills.map(({ name, team }) => [ownScope({ name }), team] as const),
      ...loaded.servers.map(({ name, team }) => [ownScope({ server: name }), team] as const),
    ]);
    this.granted = new WeakMap();
    const replaced = before.filter(({ name, team, value }) => this.values.get(secretId(name, team)) !== value);
    // When a skill moves to another team, its old team's present secrets stay masked for it. Later ones are not.
    const leftBehind = [...teamsBefore]
      .filter(([scope, team]) => this.teams.get(scope) !== team)
      .flatMap(([scope, team]) => this.maskedIn([teamScope(team)]).map((one) => ({ ...one, scope })));
    this.keepMasked([...replaced, ...leftBehind]);
    this.indexMasked();
  }

  /** Masks an encryption key everywhere. */
  hideKey(key: string): void {
    if (this.keys.has(key)) return;
    this.keys.add(key);
    this.indexMasked();
  }

  teamOf(holder: SecretHolder): string | null {
    const isGiven = holder.name === undefined && holder.team !== undefined;
    return (isGiven ? holder.team : this.teams.get(ownScope(holder))) ?? null;
  }

  /** The team's value, or else the install's. Undefined if neither is stored, and null if it cannot be decrypted. */
  find(name: string, team: string | null): string | null | undefined {
    const own = this.values.get(secretId(name, team));
    return own === undefined ? this.values.get(name) : own;
  }

  /** `skillEnv` has the names that every holder reads. */
  grantedTo(holder: SecretHolder, skillEnv: string[]): GrantedSecrets {
    if (!this.values.size && !this.teams.size) return NOTHING;
    const known = getOrCreate(this.granted, holder, () => new Map());
    return getOrCreate(known, skillEnv.join(), () => this.grant([...holder.secrets, ...skillEnv], this.teamOf(holder)));
  }

  /** The scopes of a holder that have values to mask, apart from everyone's. It is the same list until they change. */
  scopesOf(holder: SecretHolder): string[] {
    if (!this.teamScopes.length) return this.teamScopes;
    return getOrCreate(this.scopes, holder, () =>
      [teamScope(this.teamOf(holder)), ownScope(holder)].filter((scope) => scope && this.masked.has(scope)),
    );
  }

  /** The values of these scopes: those in use, and those that were lately. */
  maskedIn(scopes: string[]): MaskedValue[] {
    return scopes.flatMap((scope) => this.masked.get(scope) ?? []);
  }

  valuesNamed(name: string, scopes: string[]): string[] {
    return this.maskedByName.get(name)?.flatMap(({ scope, value }) => (scopes.includes(scope) ? value : [])) ?? [];
  }

  private grant(names: string[], team: string | null): GrantedSecrets {
    const found = names.map((name) => [name, this.find(name, team)] as const);
    const values = Object.fromEntries(found.flatMap(([name, value]) => (value ? [[name, value]] : [])));
    const [unreadable] = found.find(([, value]) => value === null) ?? [];
    const error = unreadable ? `The secret ${unreadable} cannot be decrypted. ${this.loaded.whyUnreadable}` : null;
    if (!team && !error && !Object.keys(values).length) return NOTHING;
    return { id: hash('sha256', JSON.stringify([team, values, error])), team, values, error };
  }

  private current(): (MaskedValue & { team: string | null })[] {
    return this.loaded.secrets.flatMap(({ name, team, value }) =>
      value ? { name, team, value, scope: teamScope(team) } : [],
    );
  }

  private keepMasked(values: MaskedValue[]): void {
    if (!values.length) return;
    this.former.add(values);
    setTimeout(() => {
      this.former.delete(values);
      this.indexMasked();
    }, STILL_MASKED_MS).unref();
  }

  private indexMasked(): void {
    const keys = [...this.keys].map((value) => ({ scope: '', name: 'SKILLOPS_SECRET_KEY', value }));
    const all = [...keys, ...this.current(), ...[...this.former].flat()];
    this.masked = groupBy(all, ({ scope }) => scope);
    this.maskedByName = groupBy(all, ({ name }) => name);
    this.teamScopes = [...this.masked.keys()].filter(Boolean);
    this.scopes = new WeakMap();
    this.version++;
  }
}

/** There is one for the process, as there is one `process.env`. It is empty outside a server. */
export const storedSecrets = new StoredSecrets();
