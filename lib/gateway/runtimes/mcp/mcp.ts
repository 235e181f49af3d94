import { isDeepStrictEqual } from 'node:util';
import { forwardedMasker } from '@/lib/domain/call/forwarded';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import { type McpAddress, mcpAddressSchema, mcpToolOf } from '@/lib/domain/skill/mcp-server';
import type { SkillVersion } from '@/lib/domain/skill/version';
import type { AccountParts } from '@/lib/gateway/upstream-accounts';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import { MessageError } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { zodErrorMessage } from '@/lib/util/zod-fields';
import type { RunRequest, RunResult } from '../handler-protocol';
import { failure, success } from '../run-results';
import { contextValues, refuseWithoutUser } from '../templates';
import { callTool } from './call-tool';
import { McpConnection } from './connection';
import { readOffer, type ServerOffer } from './read-content';

/** The connections to the MCP servers that have been added. */
export class McpServers {
  readonly connections = new Map<string, McpConnection>();
  onToolsChanged = (): void => {};
  onResourcesChanged: (server: string, owner?: SessionOwner) => void = () => {};

  constructor(
    readonly skillEnv: string[],
    /** Without it, no server gets an OAuth token. */
    readonly accounts?: AccountParts,
  ) {}

  /** A connection that is not kept, to try an address before it is stored. Close it afterwards. */
  trial(server: string, address: McpAddress, team: string | null): McpConnection {
    return new McpConnection(address, this.skillEnv, { team }, undefined, this.accountsOf(server));
  }

  async syncConnections(upstreams: { name: string; address: unknown }[]): Promise<void> {
    const wanted = new Map<string, McpAddress>();
    for (const { name, address } of upstreams) {
      const { data, error } = mcpAddressSchema.safeParse(address);
      if (data) {
        wanted.set(name, data);
        noteSuccess('read_upstreams', name);
      } else {
        // This does not throw: one unreadable address must not stop this server from loading other changes.
        const reason = msg('mcp.address_unreadable', { faults: zodErrorMessage(error) });
        noteFailure('read_upstreams', new MessageError(reason), name);
      }
    }
    const outdated = [...this.connections].filter(
      ([name, { address }]) => !isDeepStrictEqual(wanted.get(name), address),
    );
    for (const [name] of outdated) this.connections.delete(name);
    for (const [name, address] of wanted)
      if (!this.connections.has(name))
        this.connections.set(
          name,
          new McpConnection(
            address,
            this.skillEnv,
            { server: name },
            (list, owner) => this.noteListChanged(name, list, owner),
            this.accountsOf(name),
          ),
        );
    await Promise.all([
      ...outdated.map(([, connection]) => connection.close()),
      ...[...this.connections.values()].map((connection) => connection.dropRemovedAccounts()),
    ]);
  }

  async readOffer(server: string): Promise<ServerOffer> {
    const connection = this.connections.get(server);
    if (!connection) throw new Error('It has been removed.');
    return readOffer(connection);
  }

  addressOf(server: string): McpAddress | undefined {
    return this.connections.get(server)?.address;
  }

  async call(skill: SkillVersion, request: RunRequest): Promise<RunResult> {
    const { server = '', tool = '' } = mcpToolOf(skill.definition) ?? {};
    const connection = this.connections.get(server);
    if (!connection) return failure('load_failed', `No MCP server named ${server} has been added.`, { started: false });
    const refusal =
      connection.callHeaders.length && refuseWithoutUser(connection.address.headers, contextValues(request));
    if (refusal) return refusal;
    if (request.mode !== 'run') return success(null);
    const result = await callTool(connection, tool, request, skill.definition.timeout_ms, skill.definition);
    // A long message may have been cut inside a forwarded value. That half can be found only while it is still at the end.
    if (!result.ok && request.forwarded)
      result.failure.message = forwardedMasker(request.forwarded, 'log').text(result.failure.message);
    return result;
  }

  close(): Promise<void> {
    return this.syncConnections([]);
  }

  private noteListChanged(server: string, list: string, owner?: SessionOwner): void {
    if (!owner) this.onToolsChanged();
    if (list === 'resources') this.onResourcesChanged(server, owner);
  }

  private accountsOf(server: string): (AccountParts & { server: string }) | undefined {
    return this.accounts && { ...this.accounts, server };
  }
}
