import { readFileSync } from 'node:fs';
import type { RequestOf } from '@/lib/api/contract';
import { formatProblem, isError } from '@/lib/control/sources/folder';
import { type OpenApiResult, type OperationSummary, searchTextOf } from '@/lib/control/sources/openapi/schema';
import { routes } from '@/lib/domain/console-routes';
import { CommandError, messageOf } from '@/lib/util/errors';
import { translatorFor } from '@/lib/util/translator';
import type { ApiClient } from './connect';

export interface ImportOptions {
  preview?: boolean;
  team?: string;
  note?: string;
  baseUrl?: string;
  apiName?: string;
  only?: string[];
  tag?: string[];
  search?: string;
  update?: boolean;
  /** Each is `SCHEME=SECRET`. */
  secret?: string[];
}

function sourceOf(file: string): Pick<RequestOf<'importSkills'>, 'content' | 'url'> {
  try {
    return /^https?:\/\//i.test(file) ? { url: file } : { content: readFileSync(file, 'base64') };
  } catch (error) {
    throw new CommandError(messageOf(error));
  }
}

function secretChoiceOf(text: string): [string, string | null] {
  const [, scheme, name] = /^([^=]+)=(\w*)$/.exec(text) ?? [];
  // The text is not repeated, as it may be the secret itself.
  if (!scheme) throw new CommandError('Write --secret as SCHEME=SECRET_NAME. It takes a name, never the value.');
  return [scheme, name || null];
}

function filterOf({ tag, search = '', update }: ImportOptions): (operation: OperationSummary) => boolean {
  const words = search.toLowerCase().split(/\s+/);
  return (operation) =>
    (!tag || operation.tags.some((one) => tag.includes(one))) &&
    (!update || operation.imported) &&
    words.every((word) => searchTextOf(operation).toLowerCase().includes(word));
}

function linesOf({ operations }: OpenApiResult): string[][] {
  const t = translatorFor('en');
  const usable = operations.filter(({ change }) => change !== 'unusable');
  const rows = usable.map(({ skill, method, path, change, breaking, warnings }) => [
    skill,
    `${method} ${path}`,
    breaking ? 'breaking' : change,
    warnings.map(({ kind, detail }) => `${t(`openapi.badges.${kind}`)}${detail && `: ${detail}`}`).join('; '),
  ]);
  const destinations = usable.flatMap(({ host, secrets }) => [
    `Requests go to ${host}.`,
    ...secrets.map(({ name, for: scheme }) => `The secret ${name} (for ${scheme}) is sent to ${host}.`),
  ]);
  return [...rows, ...[...new Set(destinations)].sort().map((line) => [line])];
}

export async function importFile({ call, url }: ApiClient, [file = '']: string[], options: ImportOptions) {
  const { preview, team, note, baseUrl, apiName, tag, search, update } = options;
  const request = {
    ...sourceOf(file),
    team,
    note,
    base_url: baseUrl === '' ? null : baseUrl,
    api_name: apiName,
    only: options.only,
    secrets: options.secret && Object.fromEntries(options.secret.map(secretChoiceOf)),
  };
  if (tag || search || update) {
    const { openapi } = await call('importSkills', { ...request, preview: true });
    if (!openapi) throw new CommandError('--tag, --search and --update are only for an OpenAPI document.');
    request.only = openapi.operations.filter(filterOf(options)).map(({ id }) => id);
    if (!request.only.length) throw new CommandError('No operation matches. --preview with no filter lists them all.');
  }
  const data = await call('importSkills', { ...request, preview });
  for (const problem of data.problems) console.error(formatProblem(problem));
  const rows = data.openapi ? linesOf(data.openapi) : data.skills.map(({ name, kind, change }) => [name, kind, change]);
  const outcome = data.review_id ? url + routes.review(data.review_id) : 'Nothing was proposed.';
  return { data, lines: [...rows, [outcome]], failed: !data.skills.length || data.problems.some(isError) };
}
