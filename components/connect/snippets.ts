import type { McpAccess } from '@/lib/domain/traces/schema';

/** What to paste, for each way of connecting. */
export function snippetsFor(url: string, key: string) {
  const config = (path: string): string =>
    JSON.stringify(
      { mcpServers: { skillops: { type: 'http', url: url + path, headers: { Authorization: `Bearer ${key}` } } } },
      null,
      2,
    );
  return {
    mcp: [
      { label: 'mcp.json', language: 'json', code: config('/mcp?ask=query') },
      { label: 'mcp.json: search_skills + call_skill', language: 'json', code: config('/mcp?mode=search&ask=query') },
    ],
    python: [
      { label: 'pip', language: 'text', code: `pip install openai path/to/skillops/python` },
      {
        label: 'agent.py',
        language: 'python',
        code: `from openai import OpenAI, omit
from skillops import SkillOps, conversation

ops = SkillOps("${url}", "${key}")
question = "Where is my order ORD202601010001?"

with conversation(subject="customer-42"):
    reply = OpenAI().chat.completions.create(
        model="YOUR_MODEL",
        messages=[{"role": "user", "content": question}],
        tools=ops.tools(question) or omit,
    )
    for call in reply.choices[0].message.tool_calls or []:
        print(ops.call_tool(call.function.name, call.function.arguments))`,
      },
      { label: 'python', language: 'text', code: 'OPENAI_API_KEY=YOUR_OPENAI_KEY python agent.py' },
    ],
    typescript: [
      {
        label: 'npm',
        language: 'text',
        code: 'npm install ai@6 @ai-sdk/openai-compatible@2 tsx path/to/skillops/clients/typescript',
      },
      {
        label: 'agent.ts',
        language: 'typescript',
        code: `import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, jsonSchema, stepCountIs, tool } from 'ai';
import { SkillOps } from 'skillops-client';

const ops = new SkillOps({ url: '${url}', key: '${key}' });
const provider = createOpenAICompatible({
  name: 'openai',
  baseURL: process.env.OPENAI_BASE_URL ?? 'https://api.openai.com/v1',
  apiKey: process.env.OPENAI_API_KEY,
});
const prompt = 'Where is my order ORD202601010001?';

async function main() {
  const offered = await ops.tools(prompt, { subject: 'customer-42' });
  const tools = Object.fromEntries(
    offered.map(({ name, description, parameters, execute }) => [
      name,
      tool({ description, inputSchema: jsonSchema(parameters), execute }),
    ]),
  );
  const model = provider('YOUR_MODEL');
  const { text } = await generateText({ model, prompt, tools, stopWhen: stepCountIs(8) });
  console.log(text);
}

main();`,
      },
      { label: 'tsx', language: 'text', code: 'OPENAI_API_KEY=YOUR_OPENAI_KEY npx tsx agent.ts' },
    ],
    curl: [
      {
        label: 'POST /route',
        language: 'text',
        code: `curl ${url}/api/v1/route -H 'Authorization: Bearer ${key}' \\\n  -d '{"query": "Where is my parcel?", "format": "openai"}'`,
      },
      {
        label: 'POST /execute',
        language: 'text',
        code: `curl ${url}/api/v1/execute -H 'Authorization: Bearer ${key}' \\\n  -d '{"skill": "query_order", "input": {"order_id": "ORD202601010001"}}'`,
      },
    ],
  };
}

/** The one line that adds each part of a call's context. */
export function contextLinesFor(url: string, access: McpAccess | null) {
  const feedback = {
    label: 'POST /feedback',
    code: `curl ${url}/api/v1/feedback -H 'Authorization: Bearer YOUR_KEY' -d '{"trace_id": "TRACE_ID", "outcome": "completed"}'`,
  };
  if (access === null)
    return {
      conversation: { label: 'POST /execute: subject', code: '"subject": "CONVERSATION_ID"' },
      query: { label: 'POST /execute: query', code: '"query": "WHAT_THE_USER_SAID"' },
      user: { label: 'POST /execute: user', code: '"user": "USER_ID"' },
      feedback,
    };
  return {
    conversation: { label: 'headers: SkillOps-Subject', code: '"SkillOps-Subject": "CONVERSATION_ID"' },
    query: {
      label: 'mcp.json: url',
      code: `"url": "${url}/mcp?${access === 'search' ? 'mode=search&' : ''}ask=query"`,
    },
    user: { label: 'headers: SkillOps-User', code: '"SkillOps-User": "USER_ID"' },
    feedback,
  };
}
