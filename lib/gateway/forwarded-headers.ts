// Which of a caller's headers may be sent on to an HTTP skill or an MCP server.
import { ACCESS_TOKEN_PREFIX, REFRESH_TOKEN_PREFIX } from '@/lib/domain/access/grant-tokens';
import type { Caller } from '@/lib/domain/call/context';
import type { Definition } from '@/lib/domain/skill/definition';
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { type ForwardingAddress, forwardableNames, httpRemoteOf } from '@/lib/domain/skill/remote';
import type { GatewayAccess, SkillCall } from './context';

const KEY_OR_TOKEN = new RegExp(`sko_[\\w-]{43}|${ACCESS_TOKEN_PREFIX}|${REFRESH_TOKEN_PREFIX}`);
const SESSION_COOKIE = /skillops-\w+\.session_token=([^.;]+)/;

export function forwardingAddressOf(gateway: GatewayAccess, definition: Definition): ForwardingAddress | undefined {
  if (definition.kind === 'http') return httpRemoteOf(definition.remote);
  if (definition.kind !== 'mcp') return undefined;
  return gateway.mcpServers?.addressOf(mcpToolOf(definition)?.server ?? '');
}

/** Whether a value holds an API key, a grant's token, the admin token or the caller's session, as text or in `Basic`. */
export function holdsOurCredential(value: string, { header }: Caller): boolean {
  const text = `${value} ${Buffer.from(value.replace(/^\w+ +/, ''), 'base64').toString('latin1')}`;
  const others = [process.env.SKILLOPS_ADMIN_TOKEN, SESSION_COOKIE.exec(header?.('cookie') ?? '')?.[1]];
  // A short admin token, such as "test", could be a part of any word.
  const holds = (one: string): boolean => (one.length < 16 ? text.split(/[\s:=,;]+/) : text).includes(one);
  return KEY_OR_TOKEN.test(text) || others.some((credential) => credential && holds(credential));
}

/** The headers to send to one address, and why any other of its `forward_headers` is not sent. */
export function readHeaders(address: ForwardingAddress, caller: Caller) {
  const headers: Record<string, string> = {};
  const warnings: string[] = [];
  const missing: string[] = [];
  const hopByHop = (caller.header?.('connection') ?? '').toLowerCase().split(/\s*,\s*/);
  for (const name of forwardableNames(address)) {
    const key = name.toLowerCase();
    const value = hopByHop.includes(key) ? undefined : caller.header?.(key);
    if (!caller.header)
      warnings.push(`${name} was not forwarded, because this call ran outside an agent's request, or after it ended.`);
    else if (!value) missing.push(`${name} was not forwarded, because the request does not have it.`);
    else if (holdsOurCredential(value, caller))
      warnings.push(`${name} was not forwarded, because it holds a credential for SkillOps.`);
    else headers[key] = value;
  }
  return { headers, warnings, missing };
}

/** The request's headers that this skill, or any skill that it may call in turn, would forward. Names are in lower case. */
export function forwardedHeadersOf({ gateway, request, skill }: SkillCall): Record<string, string> {
  const headers: Record<string, string> = {};
  const reached = new Set([skill.definition]);
  for (const definition of reached) {
    const address = forwardingAddressOf(gateway, definition);
    if (address) Object.assign(headers, readHeaders(address, request.caller).headers);
    const { dependencies, steps, undo, fallback } = definition;
    for (const name of [...dependencies, ...steps.map((step) => step.skill), undo ?? '', fallback ?? '']) {
      const state = gateway.skills().get(name);
      for (const version of [state?.stable, state?.rollout?.candidate, request.proposed?.get(name)])
        if (version) reached.add(version.definition);
    }
  }
  return headers;
}
