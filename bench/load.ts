import autocannon from 'autocannon';

export const WARM_UP_SECONDS = 5;

export interface Load {
  url: string;
  /** Sent in turn on each connection. */
  bodies: unknown[];
  headers?: Record<string, string>;
  connections?: number;
}

export function load({ url, bodies, headers, connections = 32 }: Load, duration: number): Promise<autocannon.Result> {
  const requests = bodies.map((body) => ({ method: 'POST' as const, body: JSON.stringify(body) }));
  return autocannon({ url, duration, headers, requests, connections, timeout: 60 });
}

export const perSecond = (result: autocannon.Result): number => result['2xx'] / result.duration;
