import { createTranslator } from 'use-intl/core';
import type { Envelope } from '@/lib/domain/call/schema';
import { writes } from '@/lib/domain/skill/definition';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import { isObject } from '@/lib/util/json';
import type { Language } from '@/lib/util/message';
import en from '@/messages/en/playground.json' with { type: 'json' };
import zh from '@/messages/zh-CN/playground.json' with { type: 'json' };
import { inWords, textIn } from './field-words';
import { languageOf, wordsOfName } from './reading';
import { type AgentStepOf, type AgentTask, choiceBefore, lastOf, stepsSince } from './schema';
import type { AgentView } from './view';

type AgentReply = AgentStepOf<'reply'>;
type Phrase = keyof typeof en.agent.replies;

const PHRASES = { en: en.agent.replies, 'zh-CN': zh.agent.replies };
const MAX = { fields: 10, items: 5, characters: 500 };
/** A field with one of these names is already written for the customer. */
const READY_FIELDS = ['reply', 'answer'];
const UNITS = ['cents', 'minutes', 'hours', 'days'];
const SENTENCE = /\s.*[.!?]$|[。！？]$/s;

const cut = (text: string): string => (text.length > MAX.characters ? `${text.slice(0, MAX.characters)}…` : text);
const isSensitive = (schema: unknown): boolean => JSON.stringify(schema ?? null).includes('"sensitive":true');

/** The agent's own replies. They follow the customer's language, and not the console's. */
export class Replies {
  private readonly language: Language;
  private readonly say: (phrase: Phrase, values?: Record<string, string | number>) => string;

  constructor(private readonly view: AgentView) {
    this.language = languageOf(view.steps);
    this.say = createTranslator({ locale: this.language, messages: PHRASES[this.language] });
  }

  /** `done`, or a reply that says why the agent stops. Each begins with what has succeeded in this turn. */
  ending(kind: 'done' | 'declined' | 'none_fits' | 'hand_off'): AgentReply {
    if (kind !== 'done') return this.reply(kind, [this.say(kind)]);
    const { plan_step } = lastOf(this.view.steps, 'choice')?.task ?? {};
    const { unplanned = [] } = (plan_step !== undefined && lastOf(this.view.steps, 'plan')) || {};
    return this.reply(
      kind,
      unplanned.map((part) => this.say('unplanned', { part })),
    );
  }

  smallTalk(): AgentReply {
    return this.reply('said', [this.say('smallTalk')]);
  }

  /** Passes on a skill's reason for saying no. */
  refused(message: string, stopsPlan: boolean): AgentReply {
    return this.reply('said', [this.say('refused'), cut(message), stopsPlan && this.say('stopped')]);
  }

  awaitsApproval(stopsPlan: boolean): AgentReply {
    return this.reply('said', [this.say('awaitsApproval'), stopsPlan && this.say('stopped')]);
  }

  handedOff(ticket?: Envelope): AgentReply {
    return this.reply('hand_off', ticket?.ok ? [this.say('ticket'), ...this.facts(ticket)] : [this.say('noTicket')]);
  }

  asks(task: AgentTask, missing: string[], isRepeat: boolean): AgentReply {
    const { language, view } = this;
    const [name = ''] = missing;
    // Another skill may describe the same parameter in the customer's language.
    const schemas = [view.skills.get(task.skill), ...view.skills.values()]
      .map((skill) => propertiesOf(skill?.parameters)[name])
      .filter(isObject);
    const [{ enum: choices, type, pattern } = {}] = schemas;
    const field = textIn(language, 'title', schemas) ?? inWords(name, language);
    const sentences = [
      this.say(isRepeat ? 'asksAgain' : 'asks', { field }),
      isRepeat &&
        textIn(
          language,
          'description',
          schemas.filter((one) => one.pattern === pattern),
        ),
      Array.isArray(choices) && this.say('choices', { choices: this.list(choices.map(String), 'disjunction') }),
      type === 'boolean' && this.say('yesOrNo'),
    ];
    return { ...this.reply('asks', sentences), pending: { ...task, missing } };
  }

  private reply(kind: AgentReply['kind'], sentences: (string | false | undefined)[]): AgentReply {
    const recent = stepsSince(this.view.steps, 'customer');
    const results = recent.flatMap((step, index) => {
      if (step.type !== 'result' || !step.envelope.ok) return [];
      const skill = this.view.skills.get(step.envelope.skill);
      if (choiceBefore(recent, index)?.purpose || skill?.kind === 'instructions') return [];
      return [[this.say(skill && writes(skill) ? 'done' : 'found'), ...this.facts(step.envelope)]];
    });
    const lines = [...results, sentences].map((line) =>
      line
        .filter(Boolean)
        .join(' ')
        .replace(/(?<=[。！？]) /g, ''),
    );
    // A skill that is read twice with the same result is reported once.
    return { type: 'reply', kind, text: [...new Set(lines)].filter(Boolean).join('\n') };
  }

  /** A result as sentences, without its sensitive fields. */
  private facts({ skill, data }: Envelope): string[] {
    const returns = this.view.skills.get(skill)?.returns;
    if (!isObject(data) || returns?.sensitive) return isSensitive(returns) ? [] : [this.describe(data)];
    const schemas = propertiesOf(returns);
    // A schema that marks something deeper, such as behind a `$ref`, could mean any field.
    if (isSensitive({ ...returns, properties: null })) return [];
    const fields = Object.entries(data).filter(([name]) => !isSensitive(schemas[name]));
    const ready = fields.find(([name, value]) => READY_FIELDS.includes(name) && typeof value === 'string');
    if (ready) return [cut(String(ready[1]))];
    return fields
      .map(([name, value]) => this.fact(name, value, schemas[name]))
      .filter(Boolean)
      .slice(0, MAX.fields);
  }

  private fact(name: string, data: unknown, schema: unknown): string {
    const { language } = this;
    const words = wordsOfName(name);
    const unit = typeof data === 'number' && words.length > 1 && UNITS.find((one) => one === words.at(-1));
    const field = textIn(language, 'title', [schema]) ?? inWords(unit ? words.slice(0, -1).join('_') : name, language);
    if (unit) {
      const value = unit === 'cents' ? (data / 100).toFixed(2) : `${data} ${inWords(unit, language)}`;
      return this.say('fact', { field, value });
    }
    const value = this.describe(data);
    if (!value || (typeof data === 'string' && SENTENCE.test(data))) return value;
    if (typeof data === 'boolean')
      return this.say('flag', { field: field.charAt(0).toUpperCase() + field.slice(1), value });
    return this.say(Array.isArray(data) ? 'list' : 'fact', { field, value }).replace(
      /(?<=\p{Script=Han}) (?=\p{Script=Han})/gu,
      '',
    );
  }

  private describe(data: unknown): string {
    if (data === null || data === undefined) return '';
    if (typeof data === 'boolean') return this.say(data ? 'yes' : 'no');
    // An object is named by its name, or else by its first field.
    if (isObject(data)) return this.describe(data.name ?? data.title ?? Object.values(data)[0]);
    if (Array.isArray(data)) {
      const more = data.length > MAX.items ? [this.say('more', { count: data.length - MAX.items })] : [];
      return this.list([...data.slice(0, MAX.items).map((item) => this.describe(item)), ...more], 'conjunction');
    }
    const text = String(data);
    if (/^\d{4}-\d\d-\d\dT/.test(text)) return text.slice(0, 10);
    if (!/^[a-z]+(_[a-z]+)*$/.test(text)) return cut(text);
    return this.language === 'en' ? text.replaceAll('_', ' ') : inWords(text, this.language);
  }

  private list(items: string[], type: Intl.ListFormatType): string {
    return new Intl.ListFormat(this.language, { type }).format(items.filter(Boolean));
  }
}
