import type { IncomingMessage, ServerResponse } from 'node:http';
import { urlToHttpOptions } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { addressOf } from '@/lib/api/credentials';
import { isMcpRequest } from '@/lib/api/oauth/challenge';
import { type Api, gatewayRequestTest } from '@/lib/api/routes';
import type { Services } from '@/lib/api/services';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { forward } from './forward';
import type { Listener } from './http';
import type { ServerSiblings } from './questions';

/** Paths for programs, which get a refusal in JSON and never a page. */
const API_PATHS = /^\/(api|mcp|metrics|v1|\.well-known)([/?]|$)/;
const METRICS_PATH = /^\/metrics(\?|$)/;

/** Answers the requests that belong to this process's roles, and passes on the others. `pages` is given for control. */
export function createDispatcher(services: Services, api: Api, siblings: ServerSiblings, pages?: Listener): Listener {
  const { settings, revisions } = services;
  const { self, others } = siblings;
  const serveApi = getRequestListener(api.fetch);
  const isForGateway = gatewayRequestTest();
  const control = others.find((other) => other.control);

  function toControl(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const address = addressOf(request, settings);
    if (control) return forward(request, response, { target: { socketPath: siblings.socketOf(control) }, address });
    if (!settings.controlUrl || !self.gateway) throw new Refusal('not_found', msg('request.other_role'));
    const url = new URL(settings.controlUrl);
    return forward(request, response, {
      // Without `servername`, TLS would take the name from the client's Host header.
      target: { ...urlToHttpOptions(url), ...{ servername: url.hostname } },
      address,
      beforeAnswer: request.method === 'GET' ? undefined : () => revisions.catchUpBriefly(),
    });
  }

  return async (request, response) => {
    const url = request.url ?? '';
    const owner = self.gateway && isMcpRequest(request) && siblings.ownerOf(request);
    if (owner) {
      // Closing makes the client connect again. Once it reaches the owner itself, it keeps that connection.
      response.setHeader('connection', 'close');
      const target = { socketPath: siblings.socketOf(owner) };
      return forward(request, response, { target, address: addressOf(request, settings) });
    }
    if (pages) return API_PATHS.test(url) ? serveApi(request, response) : pages(request, response);
    const isOwn = self.gateway ? isForGateway(request) : METRICS_PATH.test(url);
    return isOwn ? serveApi(request, response) : toControl(request, response);
  };
}
