import { removeSecret, type SecretsContext, setSecret } from '@/lib/control/secrets';
import { newSecretSchema } from '@/lib/control/secrets/schema';
import { sha256 } from '@/lib/domain/skill/digest';
import { type McpAddress, secretsOfServer } from '@/lib/domain/skill/mcp-server';
import { variableOf } from '@/lib/gateway/runtimes/process';
import { storedSecrets } from '@/lib/platform/stored-secrets';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import { type ConfigServer, readConfig } from './config-file/read-config';
import type { SecretLookup } from './config-file/templates';
import type { AddedUpstream, ImportedUpstream, UpstreamImport } from './schema';
import { NeedsOAuth } from './trial';
import { addUpstream, type UpstreamContext } from './upstreams';

type ImportContext = UpstreamContext & SecretsContext;

function previewOf({ catalogue }: ImportContext, server: ConfigServer, lookUp: SecretLookup): ImportedUpstream {
  const { name, nameInFile, disabled } = server;
  const read = 'address' in server ? server : null;
  const named = read ? secretsOfServer(read.address) : [];
  const stores = named.filter((secret) => read?.values.has(secret));
  return {
    id: sha256(JSON.stringify([name, read?.address])).slice(0, 32),
    name,
    name_in_file: nameInFile,
    status: !read ? 'invalid' : catalogue.servers.has(name) ? 'exists' : disabled ? 'disabled' : 'ready',
    address: read?.address ?? null,
    stores,
    missing: named.filter((secret) => !stores.includes(secret) && lookUp(secret) === undefined),
    problem: 'problem' in server ? server.problem : null,
    notes: read?.notes ?? [],
    review_id: null,
  };
}

/** A client's file seldom says that a server needs OAuth, because the client finds that out by itself. */
async function addWithOrWithoutOAuth(context: ImportContext, name: string, address: McpAddress, team: string | null) {
  const given = { ...address, name, team, replace: false };
  return addUpstream(context, given).catch((error) =>
    error instanceof NeedsOAuth
      ? addUpstream(context, { ...given, oauth: { account: 'shared' } })
      : Promise.reject(error),
  );
}

/** A server that is not added leaves no secret behind. */
async function addWithSecrets(
  context: ImportContext,
  { name, address, team }: { name: string; address: McpAddress; team: string | null },
  secrets: [name: string, value: string][],
): Promise<AddedUpstream> {
  const stored: string[] = [];
  try {
    for (const [name, value] of secrets) {
      const { data, error } = newSecretSchema.safeParse({ name, value, team });
      if (error) throw new Refusal('invalid_request', zodErrorMessage(error));
      await setSecret(context, data);
      stored.push(name);
    }
    return await addWithOrWithoutOAuth(context, name, address, team);
  } catch (error) {
    // The same import, sent twice at once, may have added the server with these secrets.
    if (!context.catalogue.servers.has(name)) for (const name of stored) await removeSecret(context, { name, team });
    throw error;
  }
}

/** Shows the servers of a client's file, and adds those that were picked from an earlier answer. */
export async function importUpstreams(
  context: ImportContext,
  { content, pick, values, team = null }: UpstreamImport,
): Promise<{ servers: ImportedUpstream[] }> {
  await requireTeam(context.db, team);
  const lookUp: SecretLookup = (name) => {
    const stored = storedSecrets.find(name, team);
    return stored === undefined ? variableOf(name) || undefined : stored;
  };
  const found = readConfig(content, lookUp).map((server) => ({ server, shown: previewOf(context, server, lookUp) }));
  if (pick.some((id) => !found.some(({ shown }) => shown.id === id)))
    throw new Refusal('conflict', msg('mcp.config_changed'));
  for (const { server, shown } of found) {
    if (!pick.includes(shown.id) || !('address' in server) || shown.status === 'exists') continue;
    const secrets = [...shown.stores, ...shown.missing]
      .filter((name) => lookUp(name) === undefined)
      .map((name): [string, string] => [
        name,
        server.values.get(name) ?? ((Object.hasOwn(values, name) && values[name]) || ''),
      ]);
    try {
      const unset = secrets.flatMap(([name, value]) => (value ? [] : name));
      if (unset.length) throw new Refusal('invalid_request', msg('mcp.config_unset', { names: unset }));
      const { reviews, needs_account, warnings = [] } = await addWithSecrets(context, { ...server, team }, secrets);
      shown.status = needs_account ? 'needs_account' : 'added';
      shown.review_id = reviews[0]?.id ?? null;
      shown.missing = [];
      shown.notes = [...shown.notes, ...warnings];
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      shown.status = 'failed';
      shown.problem = error.reason;
    }
  }
  return { servers: found.map(({ shown }) => shown) };
}
