import type { Definition } from '@/lib/domain/skill/definition';
import { type LearntField, MAX_LEARNT } from '@/lib/domain/skill/learnt';
import { NOT_FOR, REFERRAL } from '@/lib/domain/skill/lint';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import { isObject } from '@/lib/util/json';
import { normalizeQuery, splitIdentifiers } from './features';

/** The texts by which a skill is found, and its negative examples: non-triggers, "not for" clauses and counterexamples. */
export interface RoutingProfile {
  name: string;
  description: string;
  parameters: string;
  triggers: string[];
  /** Learnt from cases. */
  examples: string[];
  negatives: string[];
  /** The one text that is embedded for the skill itself. */
  passage: string;
}

const CLAUSE = /.*?(?:[.!?](?=\s|$)|[。！？;；)）]|$)/gm;
/** Ends a "not for" inside its sentence. */
const FOR_AGAIN =
  /,? (but|only) (use |it |is |only )*(for|when|to)\b|, use (it |this )?(for|when|to)\b|[，,][只仅]?适?用于/i;
const MAX_DESCRIPTION = 4000;

/** Takes out what a description says it is not for, and the clauses that send the reader to another skill. */
function split({ name, description, parameters }: Definition): { kept: string; excluded: string[] } {
  const excluded: string[] = [];
  const isOther = ([, named = '']: RegExpMatchArray): boolean => named !== name && !(named in propertiesOf(parameters));
  const kept = description.slice(0, MAX_DESCRIPTION).replace(CLAUSE, (clause) => {
    const denial = NOT_FOR.exec(clause);
    const referral = [...clause.matchAll(REFERRAL)].find(isOther);
    if (!denial) return referral ? '' : clause;
    const rest = clause.slice(denial.index + denial[0].length);
    const end = FOR_AGAIN.exec(rest)?.index ?? rest.length;
    excluded.push(rest.slice(0, end).replace(REFERRAL, ''));
    return clause.slice(0, denial.index) + rest.slice(end);
  });
  return { kept: kept.trim(), excluded };
}

function parameterTexts(schema: unknown, depth = 0): string[] {
  if (!isObject(schema) || depth > 2) return [];
  return [
    ...[schema.description, schema.enum].flat().filter((text) => typeof text === 'string'),
    ...Object.entries(propertiesOf(schema)).flatMap(([name, inner]) => [name, ...parameterTexts(inner, depth + 1)]),
    ...parameterTexts(schema.items, depth + 1),
  ];
}

export function profileOf(definition: Definition): RoutingProfile {
  const { kept, excluded } = split(definition);
  const name = splitIdentifiers(definition.name).replace(/[-.]/g, ' ');
  const inputs = Object.entries(propertiesOf(definition.parameters)).map(
    ([key, schema]) => ` ${splitIdentifiers(key)}: ${Object(schema).description ?? ''}`,
  );
  const learnt = (field: LearntField): string[] =>
    (definition[field] ?? []).slice(0, MAX_LEARNT[field]).map(normalizeQuery);
  return {
    passage: `${name}: ${kept}${inputs.join('')}`.slice(0, MAX_DESCRIPTION),
    name,
    description: kept,
    parameters: parameterTexts(definition.parameters).join(' '),
    triggers: [...new Set(definition.triggers.map(normalizeQuery))],
    examples: learnt('routing_examples'),
    negatives: [
      ...definition.non_triggers.map(normalizeQuery),
      ...excluded.map((text) => text.trim()).filter(Boolean),
      ...learnt('routing_counterexamples'),
    ],
  };
}
