// What each model provider accepts in a list of tools. One tool that breaks a rule makes it refuse the whole request.

export interface ProviderRules {
  label: string;
  /** The most tools in one request, if there is a limit. */
  maxTools: number | null;
  /** The property names that it accepts, if it refuses any. */
  propertyName: RegExp | null;
  /** An array must have `items`. */
  needsItems: boolean;
  /** It compiles a `pattern` with an engine that lacks some of JavaScript's syntax. */
  needsPortablePatterns: boolean;
  /** It refuses some references: those with other keywords beside them, and most cycles. */
  needsInlineRefs: boolean;
  /** Every name in `required` must be in the `properties` beside it. */
  needsRequiredDeclared: boolean;
  /** A tool can ask for strict mode. Anthropic's is not used, because its limits hold for all tools together. */
  hasStrictMode: boolean;
}

const ANTHROPIC_PROPERTY = /^[\w.-]{1,64}$/;
/** The narrowest rule. Every provider accepts a name that fits it. */
export const PORTABLE_PROPERTY = /^[A-Za-z_]\w{0,63}$/;

const OPENAI: ProviderRules = {
  label: 'OpenAI',
  maxTools: 128,
  propertyName: null,
  needsItems: true,
  needsPortablePatterns: true,
  needsInlineRefs: false,
  needsRequiredDeclared: false,
  hasStrictMode: true,
};

export const PROVIDERS = {
  openai: OPENAI,
  openai_responses: OPENAI,
  anthropic: {
    ...OPENAI,
    label: 'Anthropic',
    maxTools: null,
    propertyName: ANTHROPIC_PROPERTY,
    needsItems: false,
    needsPortablePatterns: false,
    hasStrictMode: false,
  },
  gemini: {
    label: 'Gemini',
    maxTools: 512,
    propertyName: PORTABLE_PROPERTY,
    needsItems: true,
    needsPortablePatterns: true,
    needsInlineRefs: true,
    needsRequiredDeclared: true,
    hasStrictMode: false,
  },
  // An MCP client passes the list on to its own model, so the list must suit both OpenAI and Anthropic.
  mcp: { ...OPENAI, label: 'MCP', propertyName: ANTHROPIC_PROPERTY, hasStrictMode: false },
} satisfies Record<string, ProviderRules>;

export type ToolFormat = keyof typeof PROVIDERS;
export const TOOL_FORMATS = Object.keys(PROVIDERS) as ToolFormat[];
