import type { z } from 'zod';
import type { Session } from '@/lib/control/access';
import type { Actor } from '@/lib/domain/access/actor';
import type { Caller } from '@/lib/domain/call/context';
import { combine } from '@/lib/util/collections';
import type { ControlServices, Services } from '../services';
import type { Operation, Operations } from './operation';

/** What every handler knows of its request. Its permission and input have been checked. */
export interface HandlerRequest {
  actor: Actor;
  caller: Caller;
  session: Session | null;
  /** Where links should point. */
  origin: string;
}

const ALWAYS_GIVEN = ['db', 'revisions', 'now'] as const;

/** An operation whose output is `emptySchema` answers `{}`, whatever its handler returns. */
type Returned<Output> = [Output] extends [Record<string, never>] ? unknown : Output | Promise<Output>;

type OperationHandler<Op extends Operation, Parts extends Services, Uses extends keyof Parts> = (
  context: HandlerRequest & Pick<Parts, Uses | (typeof ALWAYS_GIVEN)[number]>,
  input: z.output<Op['input']>,
) => Returned<z.output<Op['output']>>;

export type BoundHandler = (request: HandlerRequest, input: object) => object | Promise<object>;

/** The handlers of one table of operations. They are handed only the services that `uses` names. */
export const defineHandlers =
  <Ops extends Operations, Parts extends Services = ControlServices>() =>
  <Uses extends keyof Parts>(
    uses: Uses[],
    handlers: { [Id in keyof Ops]: OperationHandler<Ops[Id], Parts, NoInfer<Uses>> },
  ) =>
  (services: Parts) => {
    const given = Object.fromEntries([...ALWAYS_GIVEN, ...uses].map((name) => [name, services[name]]));
    const bound = Object.entries(handlers).map(([id, handler]): [string, BoundHandler] => [
      id,
      (request, input) => handler(combine(given, request), input),
    ]);
    return Object.fromEntries(bound) as Record<keyof Ops, BoundHandler>;
  };

/** Waits for the call log, so that the handler sees every call that was answered before this request. */
export const afterLogFlush =
  <Context, Input, Output>(read: (context: Context, input: Input) => Promise<Output>) =>
  (context: Context & Pick<Services, 'callLog'>, input: Input): Promise<Output> =>
    context.callLog.settle().then(() => read(context, input));
