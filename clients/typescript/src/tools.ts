import type { Tool } from './types.js';

type Schema = Tool['parameters'];

/** A tool in any provider's format. */
interface ListedTool extends Omit<Tool, 'execute' | 'parameters'> {
  function?: ListedTool;
  parameters?: Schema;
  input_schema?: Schema;
  inputSchema?: Schema;
  parametersJsonSchema?: Schema;
}

/** The answer of `/route` or `/tools`. */
export interface ToolList {
  tools?: ListedTool[];
  items?: ListedTool[];
  parameter_names?: Record<string, Record<string, string>>;
}

export function readTool(listed: ListedTool): Omit<Tool, 'execute'> {
  const { name, description, strict, ...tool } = listed.function ?? listed;
  const parameters = tool.parameters ?? tool.input_schema ?? tool.inputSchema ?? tool.parametersJsonSchema ?? {};
  return { name, description, parameters, ...(strict !== undefined && { strict }) };
}

/** Replaces the aliases among the keys, at any depth. */
export function withOwnNames(value: unknown, names?: Record<string, string>): unknown {
  if (!names || typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => withOwnNames(item, names));
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [
      Object.hasOwn(names, key) ? names[key] : key,
      withOwnNames(child, names),
    ]),
  );
}
