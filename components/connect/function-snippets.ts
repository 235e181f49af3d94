export const FRAMEWORKS = {
  openai_agents: 'OpenAI',
  langchain: 'LangChain',
  vercel_ai: 'Vercel AI',
  python: 'Python',
};
type Framework = keyof typeof FRAMEWORKS;

const QUESTION = 'What is the weather in Oslo?';
const PYTHON_FUNCTION = `def get_weather(city: str) -> str:
    """Use to get today's weather in a city."""
    return f"It is sunny in {city}."`;

const pythonAgent = (packages: string, code: string) => [
  { label: 'pip', language: 'text', code: `pip install ${packages} path/to/skillops/python` },
  { label: 'agent.py', language: 'python', code },
  { label: 'python', language: 'text', code: 'OPENAI_API_KEY=YOUR_OPENAI_KEY python agent.py' },
];

/** What to paste for each framework: an agent with one function of its own. */
export function functionSnippetsFor(url: string, key: string): Record<Framework, ReturnType<typeof pythonAgent>> {
  const client = `ops = SkillOps("${url}", "${key}")`;
  return {
    openai_agents: pythonAgent(
      'openai-agents',
      `from agents import Agent, Runner, set_default_openai_api
from skillops import SkillOps, conversation
from skillops.openai_agents import function_tool

${client}
set_default_openai_api("chat_completions")  # Only for a provider that has no Responses API.


@function_tool(ops, fields={"read_only": True})
${PYTHON_FUNCTION}


agent = Agent(name="Assistant", model="YOUR_MODEL", tools=[get_weather])
question = "${QUESTION}"

with conversation(subject="customer-42", query=question):
    print(Runner.run_sync(agent, question).final_output)`,
    ),
    langchain: pythonAgent(
      'langchain langchain-openai',
      `from langchain.agents import create_agent
from langchain.tools import tool
from skillops import SkillOps, conversation
from skillops.langchain import SkillOpsMiddleware

${client}


@tool
${PYTHON_FUNCTION}


tools = [get_weather]
middleware = SkillOpsMiddleware(ops, tools, fields={"read_only": True})
agent = create_agent("openai:YOUR_MODEL", tools, middleware=[middleware])
question = "${QUESTION}"

with conversation(subject="customer-42", query=question):
    print(agent.invoke({"messages": [question]})["messages"][-1].text)`,
    ),
    vercel_ai: [
      {
        label: 'npm',
        language: 'text',
        code: 'npm install ai@6 @ai-sdk/openai-compatible@2 zod@4 tsx path/to/skillops/clients/typescript',
      },
      {
        label: 'agent.ts',
        language: 'typescript',
        code: `import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, stepCountIs, tool } from 'ai';
import { SkillOps } from 'skillops-client';
import { withSkillOps } from 'skillops-client/vercel-ai';
import { z } from 'zod';

const ops = new SkillOps({ url: '${url}', key: '${key}' });
const model = createOpenAICompatible({
  name: 'openai',
  baseURL: process.env.OPENAI_BASE_URL ?? 'https://api.openai.com/v1',
  apiKey: process.env.OPENAI_API_KEY,
})('YOUR_MODEL');

const get_weather = tool({
  description: "Use to get today's weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => \`It is sunny in \${city}.\`,
});
const prompt = '${QUESTION}';

ops.conversation({ subject: 'customer-42', query: prompt }, async () => {
  const tools = await withSkillOps(ops, { get_weather }, { fields: { read_only: true } });
  const { text } = await generateText({ model, prompt, tools, stopWhen: stepCountIs(8) });
  console.log(text);
  await ops.close();
});`,
      },
      { label: 'tsx', language: 'text', code: 'OPENAI_API_KEY=YOUR_OPENAI_KEY npx tsx agent.ts' },
    ],
    python: pythonAgent(
      'openai',
      `from openai import OpenAI
from skillops import SkillOps, conversation

${client}


@ops.wrap(fields={"read_only": True})
${PYTHON_FUNCTION}


question = "${QUESTION}"

with conversation(subject="customer-42", query=question):
    reply = OpenAI().chat.completions.create(
        model="YOUR_MODEL",
        messages=[{"role": "user", "content": question}],
        tools=ops.function_tools(),
    )
    for call in reply.choices[0].message.tool_calls or []:
        print(ops.call_tool(call.function.name, call.function.arguments))`,
    ),
  };
}
