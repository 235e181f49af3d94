// The prompts and resources that the conformance suite asks for by name.
import { type ContentBlock, ResourceNotFoundError, type Server } from '@modelcontextprotocol/server';
import { ask, form, text } from './questions';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
export const image = { type: 'image', mimeType: 'image/png', data: PNG } as const;
export const embedded = (uri = 'test://embedded') =>
  ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'Embedded.' } }) as const;

const ASKING_PROMPT = 'test_input_required_result_prompt';
const PROMPTS: Record<string, { takes?: string[]; says(given: Record<string, string>): ContentBlock[] }> = {
  test_simple_prompt: { says: () => [text('A simple prompt.')] },
  test_prompt_with_arguments: { takes: ['arg1', 'arg2'], says: ({ arg1, arg2 }) => [text(`${arg1} and ${arg2}`)] },
  test_prompt_with_embedded_resource: { takes: ['resourceUri'], says: ({ resourceUri }) => [embedded(resourceUri)] },
  test_prompt_with_image: { says: () => [image, text('Describe the image.')] },
  [ASKING_PROMPT]: { says: () => [text('A prompt with context.')] },
};

const RESOURCES = [
  { uri: 'test://static-text', mimeType: 'text/plain', text: 'Static text.' },
  { uri: 'test://static-binary', mimeType: 'image/png', blob: PNG },
  { uri: 'test://watched-resource', mimeType: 'text/plain', text: 'Watched.' },
];

export function serveContent(server: Server): void {
  server.setRequestHandler('prompts/list', () => ({
    prompts: Object.entries(PROMPTS).map(([name, { takes = [] }]) => ({
      name,
      description: `The fixture ${name}.`,
      arguments: takes.map((one) => ({ name: one, required: true })),
    })),
  }));
  server.setRequestHandler('prompts/get', ({ params }, { mcpReq }) => {
    if (params.name === ASKING_PROMPT && !mcpReq.inputResponses?.user_context)
      return ask({ user_context: form('What context should the prompt use?', { context: { type: 'string' } }) });
    const blocks = PROMPTS[params.name]?.says(params.arguments ?? {}) ?? [];
    return { messages: blocks.map((content) => ({ role: 'user' as const, content })) };
  });
  server.setRequestHandler('completion/complete', ({ params }) => ({
    completion: { values: [`${params.argument.value}-one`, `${params.argument.value}-two`], hasMore: false },
  }));

  server.setRequestHandler('resources/list', () => ({
    resources: RESOURCES.map(({ uri, mimeType }) => ({ uri, mimeType, name: uri.slice(7), description: 'A fixture.' })),
  }));
  server.setRequestHandler('resources/templates/list', () => ({
    resourceTemplates: [{ uriTemplate: 'test://template/{id}/data', name: 'template', description: 'A fixture.' }],
  }));
  server.setRequestHandler('resources/read', ({ params: { uri } }) => {
    const id = /^test:\/\/template\/([^/]+)\/data$/.exec(uri)?.[1];
    const found = id
      ? { uri, mimeType: 'application/json', text: JSON.stringify({ id }) }
      : RESOURCES.find((one) => one.uri === uri);
    if (!found) throw new ResourceNotFoundError(uri);
    return { contents: [found] };
  });
  server.setRequestHandler('resources/subscribe', ({ params: { uri } }) => {
    setTimeout(() => server.sendResourceUpdated({ uri }).catch(() => {}), 50);
    return {};
  });
  server.setRequestHandler('resources/unsubscribe', () => ({}));
}
