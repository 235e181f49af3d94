import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

interface ChatRequest {
  messages: { role: string; content: string }[];
  tools?: { function: { name: string; description: string } }[];
}
/** Words, or a tool's name with its arguments. */
export type Line = string | [tool: string, input: unknown];

/** Answers in the model's place. `texts` are those to embed. */
export type Fault = (response: ServerResponse, request: IncomingMessage, texts: string[]) => unknown;

export interface ModelServer {
  url: string;
  /** What the chat model says, in turn; or a function of the request. */
  script: Line[] | ((request: ChatRequest) => Line);
  chats: ChatRequest[];
  embedded: string[];
  isDown: boolean;
  /** Changes each chat answer's message before it is sent, as a provider with fields of its own would. */
  extend?: (message: object) => object;
  fault?: Fault;
  close(): void;
}

/** Each group of synonyms is one dimension, which is all the meaning that a test needs. */
const TOPICS = [/lamp|light|灯/i, /rug|carpet/i, /parcel|package|快递/i];

function completionOf(line: Line, extend = (message: object) => message): object {
  const message =
    typeof line === 'string'
      ? { content: line }
      : {
          tool_calls: [
            {
              id: 'call_1',
              type: 'function',
              function: { name: line[0], arguments: typeof line[1] === 'string' ? line[1] : JSON.stringify(line[1]) },
            },
          ],
        };
  return {
    choices: [
      {
        index: 0,
        message: { role: 'assistant', ...extend(message) },
        finish_reason: typeof line === 'string' ? 'stop' : 'tool_calls',
      },
    ],
  };
}

/** A scripted OpenAI-compatible server, for chat and for embeddings. */
export async function startModelServer(): Promise<ModelServer> {
  function answer(url: string, body: ChatRequest & { input: string[] }): object {
    if (url.endsWith('/embeddings')) {
      model.embedded.push(...body.input);
      return {
        data: body.input.map((text, index) => ({
          index,
          embedding: [...TOPICS.map((topic) => 3 * Number(topic.test(text))), 1],
        })),
      };
    }
    model.chats.push(body);
    return completionOf(
      Array.isArray(model.script) ? (model.script.shift() ?? 'The script has ended.') : model.script(body),
      model.extend,
    );
  }
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as Parameters<typeof answer>[1];
    if (model.fault) return model.fault(response, request, body.input);
    response.writeHead(model.isDown ? 400 : 200, { 'content-type': 'application/json' });
    response.end(
      JSON.stringify(model.isDown ? { error: { message: 'The model is unloaded.' } } : answer(request.url ?? '', body)),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const model: ModelServer = {
    url,
    script: [],
    chats: [],
    embedded: [],
    isDown: false,
    close: () => server.close().closeAllConnections(),
  };
  return model;
}
