// One turn of an agent on the Vercel AI SDK.
// Usage: SKILLOPS_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... npx tsx examples/vercel-agent.ts "Where is ORD202601010001?"
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, jsonSchema, stepCountIs, tool } from 'ai';
import { SkillOps } from 'skillops-client';

const { OPENAI_BASE_URL = 'https://api.openai.com/v1', OPENAI_API_KEY, OPENAI_MODEL = '' } = process.env;
const model = createOpenAICompatible({ name: 'openai', baseURL: OPENAI_BASE_URL, apiKey: OPENAI_API_KEY })(
  OPENAI_MODEL,
);
const prompt = process.argv.slice(2).join(' ');
const ops = new SkillOps();

// It is not awaited, because a project that is not an ES module allows no top-level await.
ops.conversation({ subject: 'customer-42', user: 'ada' }, async (traceId) => {
  const tools = Object.fromEntries(
    (await ops.tools(prompt)).map(({ name, description, parameters, execute }) => [
      name,
      tool({ description, inputSchema: jsonSchema(parameters), execute }),
    ]),
  );
  const { text, finishReason } = await generateText({ model, prompt, tools, stopWhen: stepCountIs(8) });
  await ops.feedback(finishReason === 'stop' ? 'completed' : 'failed');
  console.log(`${text}\n\nTrace: ${traceId}`);
});
