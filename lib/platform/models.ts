import type { Endpoint } from './settings';

/** The AI SDK and a provider for an endpoint. It is loaded on first use, since most installs have no model. */
export async function openEndpoint({ url, key }: Endpoint) {
  const [sdk, { createOpenAICompatible }] = await Promise.all([import('ai'), import('@ai-sdk/openai-compatible')]);
  return { sdk, provider: createOpenAICompatible({ name: 'endpoint', baseURL: url, apiKey: key }) };
}
