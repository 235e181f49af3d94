import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as LegacyClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as LegacyStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as LegacyHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

export const ERAS = ['legacy', 'current'] as const;
export type Era = (typeof ERAS)[number];

type Address = { url: string; headers?: Record<string, string> } | { command: string[] };

const INFO = { name: 'test', version: '1' };

/** The SDK's 1.x client, or its 2.x client in the newest era that the server has. */
export async function connectClient(era: Era, address: Address): Promise<Client | LegacyClient> {
  const [command = '', ...args] = 'command' in address ? address.command : [];
  const program = { command, args, stderr: 'ignore' } as const;
  const http = 'url' in address && ([new URL(address.url), { requestInit: { headers: address.headers } }] as const);
  if (era === 'legacy') {
    const client = new LegacyClient(INFO);
    await client.connect(http ? new LegacyHttp(...http) : new LegacyStdio(program));
    return client;
  }
  const client = new Client(INFO, { versionNegotiation: { mode: http ? 'auto' : 'legacy' } });
  await client.connect(http ? new StreamableHTTPClientTransport(...http) : new StdioClientTransport(program));
  return client;
}

/** A list that fills with what a client is told: the URI of an updated resource, or a name such as `prompts/list_changed`. */
export function heardBy(client: Client | LegacyClient): string[] {
  const heard: string[] = [];
  client.fallbackNotificationHandler = async ({ method, params }: { method: string; params?: object }) => {
    heard.push(Object(params).uri ?? method.replace('notifications/', ''));
  };
  return heard;
}

/** Subscribes in the way of the client's era. It gives a function that ends the subscription. */
export async function subscribe(client: Client | LegacyClient, uri: string): Promise<() => Promise<unknown>> {
  if (client instanceof Client && client.getProtocolEra() === 'modern')
    return (await client.listen({ resourceSubscriptions: [uri] })).close;
  await client.subscribeResource({ uri });
  return () => client.unsubscribeResource({ uri });
}
