import { existsSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { installerEnvironment, pythonWith } from '@/lib/gateway/runtimes/process';
import { callModel } from '@/lib/platform/models';
import { packagePath } from '@/lib/platform/paths';
import { PythonProcess } from '@/lib/platform/python-process';
import type { ModelEndpoint, Settings } from '@/lib/platform/settings';
import { messageOf } from '@/lib/util/errors';

export interface Embedder {
  /** Names the model, since the vectors of two cannot be compared. */
  id: string;
  batch: number;
  embed(texts: string[]): Promise<Float32Array[]>;
  close(): void;
}

const LOCAL_MODEL = 'ibm-granite/granite-embedding-278m-multilingual';
const ENDPOINT_MS = 20_000;
const REMOTE_BATCH = 32;
/** How much of a refused text the next try keeps. */
const KEPT_SHARE = 0.7;
/** Any model takes a text of this length, so its refusal has another cause. */
const MIN_CUT_CHARS = 100;
/** The first answer may have to wait for a download. */
const LOCAL_MS = { first: 1_800_000, later: 60_000 };

export const vectorFrom = (bytes: Uint8Array): Float32Array => new Float32Array(Uint8Array.from(bytes).buffer);

function local(given: string, settings: Settings): Embedder {
  const model = existsSync(given) ? path.resolve(given) : given;
  const inTurn = pLimit(1);
  const closing = new AbortController();
  let process: PythonProcess | undefined;
  let timeoutMs = LOCAL_MS.first;
  async function embed(texts: string[]): Promise<Float32Array[]> {
    const { signal } = closing;
    process ??= new PythonProcess(
      'skillops_embedder',
      await pythonWith(packagePath('python', 'skillops_embedder', 'requirements.txt'), { ...settings, signal }),
      installerEnvironment((name) => /^(HF_|HUGGING_?FACE_|OMP_|ORT_|TOKENIZERS_)/.test(name)),
    );
    signal.throwIfAborted();
    const { vectors, error } = await process.ask<{ vectors?: string[]; error?: string }>({ model, texts }, timeoutMs);
    if (!vectors) throw new Error(error);
    timeoutMs = LOCAL_MS.later;
    return vectors.map((vector) => vectorFrom(Buffer.from(vector, 'base64')));
  }
  return {
    // The first release ignored pooling and Dense layers, so its stored vectors of other models cannot be reused.
    id: given === LOCAL_MODEL ? model : `${model} 2`,
    // Small, since a query waits for the batch before it.
    batch: 8,
    embed: (texts) => inTurn(embed, texts),
    close() {
      closing.abort();
      process?.stop();
    },
  };
}

/** The service refused what it was sent. Each words its limits differently, and llama.cpp and Ollama answer 500. */
const isRefusedInput = (error: unknown): boolean =>
  /^HTTP (400|413|422):|^HTTP 500:.*(too (large|long)|context length)/.test(messageOf(error));

function remote(endpoint: ModelEndpoint): Embedder {
  const model = endpoint.model ?? 'default';
  const closing = new AbortController();
  /** How many texts the service is known to take at once. */
  let batch = REMOTE_BATCH;

  async function request(values: string[]): Promise<Float32Array[]> {
    const { embeddings } = await callModel(
      endpoint,
      { timeoutMs: ENDPOINT_MS, signal: closing.signal },
      ({ sdk, provider, abortSignal }) =>
        sdk.embedMany({ model: provider.embeddingModel(model), values, abortSignal, maxRetries: 0 }),
    );
    return embeddings.map((vector) => {
      const length = vector.reduce((sum, value) => Math.hypot(sum, value), 0) || 1;
      return Float32Array.from(vector, (value) => value / length);
    });
  }

  /** Services do not publish their limits. So a refused batch is halved, and a text that is refused alone is shortened. */
  async function embed(texts: string[], most = batch): Promise<{ vectors: Float32Array[]; isCut: boolean }> {
    if (texts.length > most) {
      const first = await embed(texts.slice(0, most));
      const rest = await embed(texts.slice(most), Math.min(most, batch));
      return { vectors: [...first.vectors, ...rest.vectors], isCut: first.isCut || rest.isCut };
    }
    try {
      return { vectors: await request(texts), isCut: false };
    } catch (error) {
      const [text = '', ...others] = texts;
      if (!isRefusedInput(error) || (!others.length && text.length <= MIN_CUT_CHARS)) throw error;
      if (!others.length)
        return { ...(await embed([text.slice(0, text.length * KEPT_SHARE).toWellFormed()])), isCut: true };
      const half = Math.ceil(texts.length / 2);
      const result = await embed(texts, half);
      // If no text was too long, their number was the cause.
      if (!result.isCut) batch = Math.min(batch, half);
      return result;
    }
  }

  return {
    id: `${endpoint.url} ${model}`,
    batch: REMOTE_BATCH,
    embed: async (texts) => (await embed(texts)).vectors,
    close: () => closing.abort(),
  };
}

export function embedderFor(settings: Settings): Embedder | null {
  const { embeddings } = settings;
  if (!embeddings) return null;
  return embeddings.url === 'local' ? local(embeddings.model ?? LOCAL_MODEL, settings) : remote(embeddings);
}
