// The agent of docs/tutorial.md. It is a real MCP client, but it has no model: it calls the first skill that a search finds.
// Usage: AGENT_KEY=... npx tsx examples/tutorial-agent.ts "What did I pay for order 1001?"
//        AGENT_KEY=... npx tsx examples/tutorial-agent.ts --customers 8
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

/** What customers ask, and the skill that answers each question. */
const QUESTIONS = [
  ['What did I pay for order 1001?', 'query_order'],
  ['Where is my order 1001?', 'track_parcel'],
  ['Which items are in order 1002?', 'query_order'],
  ['When will my order 1002 arrive?', 'track_parcel'],
  ['What is the total of order 1003?', 'query_order'],
  ['Has my order 1003 shipped?', 'track_parcel'],
  ['Show the items of my order 1004', 'query_order'],
  ['Where is order 1004 now?', 'track_parcel'],
  ['Order 1005 did not arrive', 'track_parcel'],
  ['Was order 1006 shipped yet?', 'track_parcel'],
] as const;

const { SKILLOPS_URL = 'http://localhost:3000', AGENT_KEY } = process.env;
const headers = { Authorization: `Bearer ${AGENT_KEY}` };
const client = new Client({ name: 'tutorial-agent', version: '1.0.0' });

async function callTool(name: string, input: Record<string, unknown>, subject: string): Promise<string> {
  // The subject keeps a conversation on one version during a rollout.
  const { content } = await client.callTool({ name, arguments: input, _meta: { subject, trace_id: subject } });
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('');
}

/** Answers one question in a new conversation. */
async function answer(query: string): Promise<{ conversation: string; skill?: string; result: string }> {
  const conversation = `chat-${crypto.randomUUID().slice(0, 8)}`;
  const { skills } = JSON.parse(await callTool('search_skills', { query }, conversation));
  // A model would choose among the skills here, and fill in the input.
  const skill: string | undefined = skills[0]?.name;
  if (!skill) return { conversation, result: 'No skill was found.' };
  const input = { order_id: /\d+/.exec(query)?.[0] };
  return { conversation, skill, result: await callTool('call_skill', { name: skill, input }, conversation) };
}

async function sendFeedback(feedback: { trace_id: string; outcome: string; expect_skill?: string }): Promise<void> {
  const response = await fetch(`${SKILLOPS_URL}/api/v1/feedback`, {
    method: 'POST',
    headers,
    body: JSON.stringify(feedback),
  });
  if (!response.ok) throw new Error(await response.text());
}

/** Each customer asks one question, and says whether the answer helped. */
async function serveCustomers(count: number): Promise<void> {
  let misses = 0;
  for (let customer = 0; customer < count; customer++) {
    const [query, expected] = QUESTIONS[customer % QUESTIONS.length] ?? QUESTIONS[0];
    const { conversation, skill = 'no skill' } = await answer(query);
    const isRight = skill === expected;
    if (!isRight) misses++;
    console.log(`${isRight ? 'ok  ' : 'MISS'}  ${query} -> ${skill}`);
    const outcome = isRight ? { outcome: 'completed' } : { outcome: 'wrong_skill', expect_skill: expected };
    await sendFeedback({ trace_id: conversation, ...outcome });
  }
  console.log(`${misses} of ${count} customers got the wrong skill.`);
}

try {
  const [first, count] = process.argv.slice(2);
  if (!first || (first === '--customers' && !(Number(count) > 0)))
    throw new Error('Give a question in quotes, or --customers and a number.');
  if (!AGENT_KEY) throw new Error('Set AGENT_KEY to an API key with the role agent.');
  const address = new URL(`${SKILLOPS_URL}/mcp?mode=search`);
  await client
    .connect(new StreamableHTTPClientTransport(address, { requestInit: { headers } }))
    .catch(({ message }) => {
      throw new Error(`Cannot connect to ${address}: ${message}`);
    });
  if (first === '--customers') await serveCustomers(Number(count));
  else {
    const { skill = 'none', result } = await answer(first);
    console.log(`Skill: ${skill}\nResult: ${result}`);
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
await client.close();
