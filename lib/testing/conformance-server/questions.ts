import { type InputRequest, type InputRequests, inputRequired } from '@modelcontextprotocol/server';

export const text = (words: string) => ({ type: 'text', text: words }) as const;

/** For a legacy client, the SDK sends these as requests of the server's own, and then calls the handler again. */
export const ask = (inputRequests: InputRequests, requestState?: string) =>
  inputRequired({ inputRequests, requestState });

export const form = (message: string, properties: object): InputRequest =>
  ({
    method: 'elicitation/create',
    params: { message, requestedSchema: { type: 'object', properties } },
  }) as InputRequest;

export const sample = (prompt: string): InputRequest => ({
  method: 'sampling/createMessage',
  params: { messages: [{ role: 'user', content: text(prompt) }], maxTokens: 100 },
});

export const roots: InputRequest = { method: 'roots/list', params: {} };

export const NAME = form('What is your name?', { name: { type: 'string' } });
export const CONFIRM = form('Please confirm', { ok: { type: 'boolean' } });

export const DEFAULTS = form('Check these values.', {
  name: { type: 'string', default: 'John Doe' },
  age: { type: 'integer', default: 30 },
  score: { type: 'number', default: 95.5 },
  status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
  verified: { type: 'boolean', default: true },
});

const options = ['option1', 'option2', 'option3'];
const titled = [1, 2, 3].map((n) => ({ const: `value${n}`, title: `Choice ${n}` }));
export const ENUMS = form('Choose.', {
  untitledSingle: { type: 'string', enum: options },
  titledSingle: { type: 'string', oneOf: titled },
  legacyEnum: { type: 'string', enum: ['opt1', 'opt2', 'opt3'], enumNames: ['One', 'Two', 'Three'] },
  untitledMulti: { type: 'array', items: { type: 'string', enum: options } },
  titledMulti: { type: 'array', items: { anyOf: titled } },
});
