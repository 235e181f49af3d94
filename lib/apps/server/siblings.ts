// The processes of one `skillops serve` reach each other on private sockets. Separate commands share only Postgres.

import { type IncomingMessage, request, type ServerResponse } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { credentialNameOf } from '@/lib/api/credentials';
import { socketFolder } from '@/lib/platform/data-folder';
import { messageOf, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { ServerProcess } from './roles';

/** What one process can ask of another, by name. The argument and the answer travel as JSON. */
type Questions = Record<string, (argument: never) => unknown>;

export class Siblings<Known extends Questions> {
  readonly others: ServerProcess[];
  private readonly gateways: ServerProcess[];
  private readonly folder: string;

  constructor(
    readonly self: ServerProcess,
    plan: ServerProcess[],
    dataDir: string,
  ) {
    this.others = plan.filter((one) => one !== self);
    this.gateways = plan.filter(({ gateway }) => gateway);
    this.folder = this.others.length ? socketFolder(dataDir) : '';
  }

  socketOf({ name }: ServerProcess): string {
    return path.join(this.folder, name);
  }

  /** The other gateway that keeps this caller's MCP sessions and open questions, if it is not this one. */
  ownerOf(incoming: IncomingMessage): ServerProcess | undefined {
    const { gateways, self } = this;
    const owner = gateways.length > 1 ? gateways[crc32(credentialNameOf(incoming)) % gateways.length] : self;
    return owner === self ? undefined : owner;
  }

  async ask<Name extends keyof Known & string>(
    other: ServerProcess,
    name: Name,
    argument?: Parameters<Known[Name]>[0],
  ): Promise<Awaited<ReturnType<Known[Name]>>> {
    const answer = await new Promise((resolve, reject) => {
      request({ socketPath: this.socketOf(other), method: 'POST', path: `/${name}`, agent: false })
        .once('response', (response) => resolve(json(response)))
        .on('error', reject)
        .end(JSON.stringify({ argument }));
    }).catch(() => Promise.reject(new Refusal('not_ready', msg('request.no_process'))));
    const { result, failure } = Object(answer);
    if (failure !== undefined) throw new Error(failure);
    return result;
  }

  /** Leaves out a process that is down, because it loads everything again when it starts. */
  async askAll<Name extends keyof Known & string>(
    some: ServerProcess[],
    name: Name,
    argument?: Parameters<Known[Name]>[0],
  ): Promise<Awaited<ReturnType<Known[Name]>>[]> {
    const answers = await Promise.allSettled(some.map((other) => this.ask(other, name, argument)));
    return answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : []));
  }

  async answer(known: Known, question: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const { argument } = Object(await json(question));
      response.end(JSON.stringify({ result: await known[String(question.url).slice(1)]?.(argument as never) }));
    } catch (error) {
      response.end(JSON.stringify({ failure: messageOf(error) }));
    }
  }
}
