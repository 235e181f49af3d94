// Where each framework puts a tool call, the user's query and its tools. A new dialect is a new row.

export interface Dialect {
  /** What marks a tool call: an attribute with its value, or the span's name. */
  isCall: [attribute: string, value: string] | string;
  /** Attributes, of which the first that is present is read. */
  name: string[];
  input: string[];
  output: string[];
  /** Lists of messages, on any other span. `*` stands for the index in a list that is spread over many attributes. */
  messages?: string[];
  /** An attribute and its value. A span that gives it another value has messages that are not to be read. */
  messagesOnlyOn?: [attribute: string, value: string];
  /** The input of a trace's root, which may be the query. */
  rootInput?: string[];
  /** Lists of the tools that the model was offered. */
  tools?: string[];
}

const GEN_AI = {
  name: ['gen_ai.skill.name', 'gen_ai.tool.name'],
  input: ['gen_ai.tool.call.arguments', 'tool_arguments'],
  output: ['gen_ai.tool.call.result', 'tool_response'],
};

/** A span that fits several rows takes its values from the first that has them. */
export const DIALECTS: Record<string, Dialect> = {
  mcp: { isCall: ['mcp.method.name', 'tools/call'], ...GEN_AI },
  genAi: {
    isCall: ['gen_ai.operation.name', 'execute_tool'],
    ...GEN_AI,
    messages: ['gen_ai.input.messages'],
    tools: ['gen_ai.tool.definitions'],
  },
  openInference: {
    isCall: ['openinference.span.kind', 'TOOL'],
    name: ['tool.name'],
    input: ['input.value'],
    output: ['output.value'],
    messages: ['llm.input_messages.*.message'],
    // A LangChain chain has only the first message of its conversation.
    messagesOnlyOn: ['openinference.span.kind', 'LLM'],
    rootInput: ['input.value'],
    tools: ['llm.tools.*.tool'],
  },
  traceloop: {
    isCall: ['traceloop.span.kind', 'tool'],
    name: ['traceloop.entity.name'],
    input: ['traceloop.entity.input'],
    output: ['traceloop.entity.output'],
    messages: ['gen_ai.prompt.*'],
    tools: ['llm.request.functions.*'],
  },
  aiSdk: {
    isCall: 'ai.toolCall',
    name: ['ai.toolCall.name'],
    input: ['ai.toolCall.args'],
    output: ['ai.toolCall.result'],
    messages: ['ai.prompt.messages', 'ai.prompt'],
    tools: ['ai.prompt.tools'],
  },
  olderPydanticAi: {
    isCall: 'running tool',
    ...GEN_AI,
    messages: ['pydantic_ai.all_messages', 'all_messages_events'],
    tools: ['model_request_parameters'],
  },
};

/** These are read in every dialect. */
export const COMMON = {
  subject: [
    'gen_ai.conversation.id',
    'session.id',
    'traceloop.association.properties.session_id',
    'ai.telemetry.metadata.sessionId',
  ],
  user: ['user.id', 'enduser.id', 'traceloop.association.properties.user_id', 'ai.telemetry.metadata.userId'],
  description: ['gen_ai.tool.description', 'tool.description'],
  parameters: ['tool.parameters'],
};
