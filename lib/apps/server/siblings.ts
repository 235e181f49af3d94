// The processes of one `skillops serve` reach each other on private sockets. Separate commands share only Postgres.

import { type IncomingMessage, request, type ServerResponse } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { credentialNameOf } from '@/lib/api/credentials';
import { socketFolder } from '@/lib/platform/data-folder';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import { withTimeout } from '@/lib/util/async';
import { messageOf, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { ServerProcess } from './roles';

/** What one process can ask of another, by name. The argument and the answer travel as JSON. */
type Questions = Record<string, (argument: never) => unknown> & { ping(): unknown };

/** An answer may take long, as for a large change. Meanwhile the process is pinged this often, to see that it still runs. */
const PING_MS = 1000;
/** A process that leaves a ping unanswered for this long counts as hung. */
const HUNG_MS = 5000;

export class Siblings<Known extends Questions> {
  readonly others: ServerProcess[];
  private readonly gateways: ServerProcess[];
  private readonly folder: string;
  private readonly hung = new Set<ServerProcess>();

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

  /** Leaves out a process that is down or hung. It loads every change by itself once it runs again. */
  async askAll<Name extends keyof Known & string>(
    some: ServerProcess[],
    name: Name,
    argument?: Parameters<Known[Name]>[0],
  ): Promise<Awaited<ReturnType<Known[Name]>>[]> {
    const answers = await Promise.allSettled(
      some.map((other) => this.unlessHung(other, this.ask(other, name, argument))),
    );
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

  private async unlessHung<Answer>(other: ServerProcess, answer: Promise<Answer>): Promise<Answer> {
    const ended = Promise.allSettled([answer]);
    while (!this.hung.has(other)) {
      if (await withTimeout(PING_MS, ended)) return answer;
      await this.ping(other);
    }
    throw new Error(`The ${other.name} process hangs.`);
  }

  /** If the ping gets no answer in time, the process counts as hung until it answers or ends. */
  private async ping(other: ServerProcess): Promise<void> {
    const ended = Promise.allSettled([this.ask(other, 'ping')]);
    if (await withTimeout(HUNG_MS, ended)) return;
    this.hung.add(other);
    noteFailure('reach_process', `It has not answered for ${HUNG_MS / 1000} s.`, other.name);
    void ended.then(() => {
      this.hung.delete(other);
      noteSuccess('reach_process', other.name);
    });
  }
}
