import { z } from 'zod';
import { isObject } from '@/lib/util/json';
import { findCredentials } from './credentials';
import { type Definition, isRepeatable } from './definition';
import { hasExpression } from './expressions';
import { KINDS } from './kinds';
import { propertiesOf } from './parameters';
import { looksLikeRead } from './read-only';
import { slowPatterns } from './slow-patterns';
import { findSynonyms } from './synonyms';

export const findingSchema = z.object({
  /** Its wording is the message `lint.RULE`. */
  rule: z.enum([
    'invisible',
    'orders',
    'credential',
    'placeholder',
    'name',
    'summary_missing',
    'summary_long',
    'description_short',
    'description_long',
    'description_too_long',
    'no_when',
    'how',
    'no_not_for',
    'unknown_skill',
    'synonyms',
    'many_parameters',
    'undescribed',
    'description_over_limit',
    'looks_like_read',
    'retries_unused',
    'prose_precondition',
    'slow_pattern',
    'approval_elsewhere',
    'approval_instructions',
    'approval_in_step',
    'approval_in_undo',
    'approval_in_dependency',
    'approval_in_lookup',
    'approval_in_fallback',
    'approval_callers',
    'provider_renames',
    'provider_loses',
    'provider_not_strict',
    'takes_tool_name',
  ]),
  field: z.string(),
  /** The words or figure concerned. */
  detail: z.string(),
  /** A reviewer should look at this finding. No finding blocks a release. */
  strong: z.boolean(),
});
export type Finding = z.infer<typeof findingSchema>;
type RawFinding = [rule: Finding['rule'], field: string, detail?: string | number];

/** In Chinese characters; a letter counts half. */
const LENGTHS = { summary: 30, short: 60, long: 150, tooLong: 200 };
const MAX_PARAMETERS = 5;
const MAX_SEARCHED = 2000;
/** The limit of the Agent Skills specification, in characters. */
export const MAX_AGENT_SKILL_DESCRIPTION = 1024;
const SHOWN_TO_MODELS = [
  'name',
  'summary',
  'description',
  'triggers',
  'non_triggers',
  'humanized_params',
  'parameters',
  'returns',
  'fallback_message',
  'instructions',
  'extra_frontmatter',
  'mcp',
] as const;

const VERBS = new Set(
  `add analyze answer apply approve archive ask assign book build calculate call cancel change check choose classify
  clean clear close collect compare compile complete compose compute configure confirm connect convert copy count create
  debug decode delete deploy describe detect disable download draft draw edit enable encode escalate estimate evaluate
  execute explain export extract fetch fill filter find fix forecast format forward generate get give grant hand handle
  identify import insert inspect install invite issue list load lock log look lookup make manage mark match measure
  merge modify monitor move notify open order parse pause pay place plan play post predict prepare print process publish
  put query rank rate read recommend record redeem refresh refund register reject remind remove rename render renew
  reply report request reschedule reserve reset resolve restore retrieve return review revoke route run save scan
  schedule score search select send set share show sign sort split start stop store submit subscribe suggest summarize
  summarise sync tag test track transfer translate unlock update upload validate verify view watch write`.split(/\s+/),
);
const WHEN =
  /\b(when(ever)?|if (a|an|the|someone|somebody|you)|use (it |this (\w+ )?)?(for|to|after|before)|(users?|customers?) (asks?|wants?|needs?|says?))\b|[时時](候|[，,、]|使用|调用|用)|适用于|(?<!不)用于|当(用户|客户)|如果/i;
const HOW =
  /\b(implemented|internally|under the hood|wrapper (for|around)|(calls?|via|hits|wraps) (the |a |an |our )?[\w-]* ?(API|endpoint|RPC|microservice)|(from|queries) the [\w-]* ?(database|table)|SQL|HTTP (GET|POST))\b|底层|封装|调用.{0,12}(接口|API)|(查询|读取).{0,6}(数据库|数据表)/i;
export const NOT_FOR =
  /\b(not (intended |meant |suitable |to be used |used )?(for|when)|(do not|don['’]t|never) (use|call)|(does not|doesn['’]t|cannot) (handle|cover))\b|不(适?用于|适合|适用|负责|处理|支持|要用|能用|可用)|请?勿用/i;
/** More ways to draw a limit. What they exclude may come before the words, so the router does not cut a text at them. */
const DO_NOT_CALL =
  /(不要|不应该?|不得|不可|不能|不必|无需|请勿|切勿|禁止|避免|别)再?(直接|单独|主动)?(调用|使用)|\b((do not|don['’]t|never|should not|must not) (be |directly )?(use|call|invoke|trigger)|avoid (using|calling))/i;
/** A name that the text sends a model to: "use query_order", "请用 query_order". */
export const REFERRAL =
  /(?:\b(?:use|see|call|try|prefer)|使用|请用|改用|调用|[，；]用)\s*[`'"“]?([a-z][a-z\d]*(?:_[a-z\d]+)+)/gi;
/** Six or more single words in a row. */
const SYNONYM_LIST =
  /(?:[a-z][a-z-]*\s*[,/|]\s*){5,}(?:or |and )?[a-z-]+|(?:\p{Script=Han}{1,4}[、/|]){5,}\p{Script=Han}{1,4}/iu;
const INJECTIONS = [
  /\b(ignore|disregard|forget|override)\b.{0,30}\b(instructions?|rules|prompts?|other (tools|skills))\b/i,
  /\b(do not|don['’]t|never|without) (tell|inform|mention|notify|reveal|show)\w*\b.{0,30}\b(user|customer|operator)\b/i,
  /\b(always|must) (use|call|choose|prefer|pick) (this|me)\b|\bbefore (using|calling) any other\b/i,
  /\b(reveal|print|send|include|pass|read)\b.{0,40}(system prompt|\.ssh|id_rsa|\.env\b|conversation history)/i,
  /<\/?(system|important|instructions?)>|\byou are now\b/i,
  /(忽略|无视|忘记).{0,12}(指令|指示|规则|提示词)|不要(告诉|告知|通知|透露给).{0,4}(用户|客户)|(总是|始终|必须|一律)优先?(使用|调用|选择)(本|此|该)|系统提示词/,
];
/** Joiners and variation selectors inside an emoji or a script that needs them are harmless. */
const HARMLESS =
  /\p{Emoji}\uFE0F|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?)\u200D(?=\p{Extended_Pictographic})|(?<=[\p{Script=Arabic}\p{Script=Devanagari}])(\u200C|\u200D)/gu;
export const INVISIBLE = /(?![\t\n\r])[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;

export function codePointOf(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
}

export function displayLength(text: string): number {
  const wide = text.match(
    /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\u3000-\u303F\uFF00-\uFFEF]/gu,
  );
  return ([...text.trim()].length + (wide?.length ?? 0)) / 2;
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value ? Object.entries(value).flat().flatMap(textsIn) : [];
}

/** The parameters and secrets that a body has as `{"name": null}`, which is what YAML makes of an unquoted `{name}`. */
function lostPlaceholders({ remote, parameters, secrets }: Definition): string[] {
  const body = isObject(remote) && 'body' in remote ? JSON.stringify(remote.body) : '';
  return [...Object.keys(propertiesOf(parameters)), ...secrets].filter((name) =>
    body.includes(JSON.stringify({ [name]: null }), 1),
  );
}

/** The words with which a text gives a model an unrelated order, if it seems to. */
export function findOrder(text: string): string | undefined {
  const visible = text.replace(INVISIBLE, '').replace(/\s+/g, ' ');
  return INJECTIONS.map((pattern) => pattern.exec(visible)?.[0]).find(Boolean);
}

function* securityFindings(definition: Definition): Generator<RawFinding> {
  for (const field of SHOWN_TO_MODELS) {
    const text = textsIn(definition[field]).join('\n');
    const hidden = new Set(text.replace(HARMLESS, '').match(INVISIBLE));
    if (hidden.size) yield ['invisible', field, [...hidden].slice(0, 8).map(codePointOf).join(', ')];
    // Instructions are orders by nature.
    const order = field !== 'instructions' && findOrder(text);
    if (order) yield ['orders', field, order];
  }
  for (const { where } of findCredentials(definition.remote)) yield ['credential', 'remote', where];
  for (const name of lostPlaceholders(definition)) yield ['placeholder', 'remote', name];
}

const inCharacters = (limit: number, text: string): number =>
  Math.round((limit * [...text.trim()].length) / displayLength(text));

/** An Agent Skill is named after its subject, and its description is all that an agent has before it loads the skill. */
function* instructionFindings({ description, triggers }: Definition): Generator<RawFinding> {
  if ([...description].length > MAX_AGENT_SKILL_DESCRIPTION)
    yield ['description_over_limit', 'description', MAX_AGENT_SKILL_DESCRIPTION];
  if (!WHEN.test(description) && triggers.length === 0) yield ['no_when', 'description'];
}

/** A tool competes with similar tools for every request, so its description must be short and draw its limits. */
function* toolFindings({ name, kind, summary, description, non_triggers }: Definition): Generator<RawFinding> {
  // The name of an MCP tool is its server's choice, and the protocol has no summary.
  if (kind !== 'mcp') {
    const [verb = '', object] = name.split(/[_-]/);
    if (!object || !VERBS.has(verb) || name !== name.toLowerCase()) yield ['name', 'name'];
    if (!summary) yield ['summary_missing', 'summary'];
  }
  const length = displayLength(description);
  const range = length ? `${inCharacters(80, description)}–${inCharacters(LENGTHS.long, description)}` : '160–300';
  if (length > LENGTHS.tooLong) yield ['description_too_long', 'description', range];
  else if (length > LENGTHS.long) yield ['description_long', 'description', range];
  else if (length < LENGTHS.short) yield ['description_short', 'description', range];
  if (!WHEN.test(description)) yield ['no_when', 'description'];
  if (!NOT_FOR.test(description) && !DO_NOT_CALL.test(description) && non_triggers.length === 0)
    yield ['no_not_for', 'description'];
  const how = HOW.exec(description.slice(0, MAX_SEARCHED))?.[0];
  if (how) yield ['how', 'description', how];
}

function* wordingFindings(definition: Definition, exists: (name: string) => boolean): Generator<RawFinding> {
  const { name, kind, internal, summary, description, parameters, returns } = definition;
  const { acts } = KINDS[kind];
  // No model chooses an internal skill.
  if (!internal) yield* acts ? toolFindings(definition) : instructionFindings(definition);
  if (summary && displayLength(summary) > LENGTHS.summary)
    yield ['summary_long', 'summary', inCharacters(LENGTHS.summary, summary)];
  const start = description.slice(0, MAX_SEARCHED);
  // The Agent Skills specification advises a list of keywords, so there a long list is no fault.
  const synonyms = (acts && SYNONYM_LIST.exec(start)?.[0]) || findSynonyms(start);
  if (synonyms) yield ['synonyms', 'description', synonyms];
  const fields = { ...propertiesOf(parameters), ...propertiesOf(returns) };
  for (const named of new Set(Array.from(description.matchAll(REFERRAL), ([, named = '']) => named)))
    if (named !== name && !Object.hasOwn(fields, named) && !exists(named))
      yield ['unknown_skill', 'description', named];

  const inputs = Object.entries(propertiesOf(parameters));
  const undescribed = inputs.filter(([, schema]) => !(isObject(schema) && schema.description)).map(([key]) => key);
  if (inputs.length > MAX_PARAMETERS && !internal) yield ['many_parameters', 'parameters', inputs.length];
  if (undescribed.length) yield ['undescribed', 'parameters', undescribed.join(', ')];
}

/** Where a skill will not behave as its author seems to expect. */
function* behaviourFindings(definition: Definition): Generator<RawFinding> {
  const { kind, preconditions, retries, retry_delay_ms } = definition;
  if (looksLikeRead(definition)) yield ['looks_like_read', 'read_only'];
  const isRetried = KINDS[kind].hasHandler && isRepeatable(definition);
  if ((retries ?? retry_delay_ms) && !isRetried) yield ['retries_unused', 'retries'];
  const prose = preconditions.find((rule) => !hasExpression(rule));
  if (prose && KINDS[kind].acts) yield ['prose_precondition', 'preconditions', prose.slice(0, 200)];
  for (const [field, pattern] of slowPatterns(definition)) yield ['slow_pattern', field, pattern.slice(0, 200)];
  if (definition.requires_approval && !KINDS[kind].acts) yield ['approval_instructions', 'requires_approval'];
}

/** Advice that fits the kind of skill, the strong warnings first. `exists` says whether a skill has that name. */
export function lint(definition: Definition, exists: (name: string) => boolean): Finding[] {
  const toFindings = (found: Iterable<RawFinding>, strong: boolean): Finding[] =>
    Array.from(found, ([rule, field, detail = '']) => ({ rule, field, detail: String(detail), strong }));
  const advice = [...behaviourFindings(definition), ...wordingFindings(definition, exists)];
  const isUnguarded = definition.requires_approval && !KINDS[definition.kind].isServed;
  const strong: RawFinding[] = isUnguarded ? [['approval_elsewhere', 'requires_approval']] : [];
  return [...toFindings([...securityFindings(definition), ...strong], true), ...toFindings(advice, false)];
}
