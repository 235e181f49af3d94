// For the Vercel AI SDK: tools whose descriptions are reviewed and released in SkillOps.
import { asSchema, jsonSchema, type Tool, type ToolSet } from 'ai';
import type { SkillOps } from './index.js';
import type { Reporter } from './reporter.js';
import type { FunctionOptions } from './types.js';

type Execute = NonNullable<Tool['execute']>;

const isStream = (value: unknown): value is AsyncIterable<unknown> => Symbol.asyncIterator in Object(value);

/** Only the input is logged, and never the SDK's second argument, which holds the messages and your context. */
function logged(reporter: Reporter, name: string, execute: Execute, options: FunctionOptions): Execute {
  return (input, context) => {
    const call = reporter.begin(name, input, options);
    function fail(error: unknown): never {
      call.fail();
      throw error;
    }
    async function* follow(stream: AsyncIterable<unknown>): AsyncIterable<unknown> {
      let last: unknown;
      try {
        for await (last of stream) yield last;
      } catch (error) {
        fail(error);
      }
      call.succeed(last);
    }
    try {
      const result = execute(input, context);
      if (isStream(result)) return follow(result);
      return Promise.resolve(result).then((value) => {
        call.succeed(value);
        return value;
      }, fail);
    } catch (error) {
      return fail(error);
    }
  };
}

async function withReleasedText(reporter: Reporter, name: string, tool: Tool, options: FunctionOptions): Promise<Tool> {
  const schema = asSchema(tool.inputSchema);
  const own = { name, description: tool.description ?? '', parameters: { ...(await schema.jsonSchema) } };
  reporter.functions.add(own, options);
  const shown = () => reporter.functions.describe(own, reporter.conversation());
  async function validate(value: unknown) {
    const result = (await schema.validate?.(value)) ?? { success: true as const, value };
    if (!result.success) reporter.logInvalid(name);
    return result;
  }
  // One set of tools can serve many conversations at once, so the text is looked up each time that the SDK reads it.
  return {
    ...tool,
    get description() {
      return shown().description || undefined;
    },
    get inputSchema() {
      return jsonSchema(() => shown().parameters, { validate });
    },
    execute: tool.execute && logged(reporter, name, tool.execute.bind(tool), options),
  } as Tool;
}

/**
 * Gives the same tools, for `generateText`, `streamText` or an agent. Each is proposed as a skill, shows the description
 * that is released for the current conversation, and is logged. A tool that is switched off is left out.
 */
export async function withSkillOps<Tools extends ToolSet>(
  { reporter }: SkillOps,
  tools: Tools,
  options: FunctionOptions = {},
): Promise<Tools> {
  const entries = Object.entries(tools).map(async ([name, tool]) => [
    name,
    tool.type === 'provider' ? tool : await withReleasedText(reporter, name, tool, options),
  ]);
  const all = Object.fromEntries(await Promise.all(entries));
  await reporter.untilLoaded();
  // A call that comes after a switch-off still finds its tool, and is told why it did not run.
  return new Proxy(all, { ownKeys: () => Object.keys(all).filter((name) => reporter.offers(name)) });
}
