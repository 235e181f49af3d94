import { stringify } from 'lossless-json';
import {
  API_BASE,
  LANGUAGE_HEADER,
  type OperationId,
  type OutputOf,
  operations,
  type RequestOf,
  refusalSchema,
} from '@/lib/api/contract';
import { fitsInPath, queryString } from '@/lib/domain/console-routes';
import { isLanguage } from '@/lib/util/message';
import { withActorNames } from './actor-names';
import { createDeduplicator } from './deduplicate';

/** `code` is the server's error code, or a code of the client's own if the answer had none. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    readonly status: number,
    detail = '',
    readonly errors: { path: string; message: string }[] = [],
  ) {
    super(detail);
  }
}

export interface FetchRequest {
  method: string;
  path: string;
  body?: string;
  headers?: Record<string, string>;
}

export function requestFor<Id extends OperationId>(id: Id, input: RequestOf<Id>): FetchRequest {
  const { method, path: template } = operations[id];
  const fields: Record<string, unknown> = { ...input };
  const path = template.replace(/\{(\w+)\}/g, (_, field: string) => {
    if (!fitsInPath(String(fields[field]))) return '-';
    const segment = encodeURIComponent(String(fields[field]));
    delete fields[field];
    return segment;
  });
  if (method === 'GET') return { method, path: API_BASE + path + queryString(fields) };
  return { method, path: API_BASE + path, body: stringify(fields) };
}

export async function send(
  { method, path, body, headers: given }: FetchRequest,
  signal?: AbortSignal,
): Promise<unknown> {
  const lang = globalThis.document?.documentElement.lang;
  const language = lang && { [LANGUAGE_HEADER]: lang };
  const headers = { ...given, ...language, ...(body !== undefined && { 'content-type': 'application/json' }) };
  const response = await fetch(path, { method, body, headers, signal }).catch(() => {
    throw new ApiError('unreachable', 0);
  });
  const answer: unknown = await response.json().catch(() => undefined);
  if (response.ok && answer !== undefined) return isLanguage(lang) ? withActorNames(answer, lang) : answer;
  if (answer === undefined) throw new ApiError('not_from_server', response.status, `HTTP ${response.status}`);
  const refusal = refusalSchema.safeParse(answer).data;
  const { code = 'unexpected', detail = `HTTP ${response.status}`, errors } = refusal ?? {};
  throw new ApiError(code, response.status, detail, errors);
}

const deduplicate = createDeduplicator();

/** Calls one operation of the contract: `api('getSkill', { name })`. Only a read passes a `signal`. */
export function api<Id extends OperationId>(id: Id, input: RequestOf<Id>, signal?: AbortSignal): Promise<OutputOf<Id>> {
  const request = requestFor(id, input);
  const isRead = signal !== undefined || request.method === 'GET';
  return (isRead ? send(request, signal) : deduplicate(request, () => send(request))) as Promise<OutputOf<Id>>;
}

export function hasErrorCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code;
}
