// What the agent understands of plain English and Chinese without a model.

import type { Language } from '@/lib/util/message';
import { type AgentStep, stepsOf } from './schema';

const HAN = /\p{Script=Han}/u;
/** Commas and full stops do not count, because "I changed my mind, cancel it" is one request. */
const BETWEEN_PARTS =
  /(?:\b(?:and|then|also|after that|afterwards)\b[\s,]*)+|[;；]|(?<=[?？])|然后|并且|另外|顺便|接着|同时|还有(?!多|几|没)|以及|(?<=[，,。\s\d])[再并]/i;
const HAS_SUBJECT = /^(?:(?:i|we|it|they|you|the|my|this|these|that|here)\b|(?:我的)?订?单号(?!是多少))/i;
const WISHES = /[?？]|\b(?:want|need|(?:would|['’]d) like|please)\b/i;
const SMALL_TALK =
  /\b(?:hi|hello|hey|thanks|thank you|ok|okay|bye|(?:can|could) you help(?: me)?)\b|[你您]好|在吗|谢谢你?|好的|再见/gi;
const HAS_NONE =
  /\b(?:(?:do not|don['’]?t) have|have no|haven['’]?t got|lost|forgot|(?:cannot|can['’]?t) (?:find|remember))\b|没有(?!收到|到|发)|不记得|忘了|忘记|找不到|丢了/i;
const DOES_NOT_KNOW = /\b(?:no idea|not sure|(?:do not|don['’]?t) (?:know|remember))\b|不知道|不清楚/i;
const GIVES_UP = /^\W*(?:never ?mind|forget it|no,? thanks?(?: you)?|算了|不用了)[\s\p{P}]*$/iu;
const ASKS =
  /[?？]|\bplease (?:provide|give|tell|send|share|enter|confirm)\b|请(?:您|你)?(?:提供|告诉|告知|输入|确认)/i;
const YES = /^(?:(?:yes|yeah|yep|sure|ok|okay|true)\b|是|对|好|要|可以)/i;
const NO = /^(?:(?:no|nope|false)\b|不|否)/i;
const NUMBER_WORDS = [
  'zero one two three four five six seven eight nine ten'.split(' '),
  [...'零一二三四五六七八九十'],
];
const MAX_SHORT_WORDS = 10;

/** Each Chinese character counts as a word. */
export const wordsIn = (text: string): string[] =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .match(/\p{Script=Han}|(?:(?!\p{Script=Han})[\p{L}\p{N}])+/gu) ?? [];

/** The words of a name such as `order_id` or `orderId`. */
export const wordsOfName = (name: string): string[] => wordsIn(name.replace(/([a-z])([A-Z])/g, '$1 $2'));

export const languageOfText = (text: string): Language => (HAN.test(text) ? 'zh-CN' : 'en');

/** A message that holds only an identifier is in no language, so the one before it counts. */
export function languageOf(steps: AgentStep[]): Language {
  const hasWords = (text: string): boolean => HAN.test(text) || /\b[a-z]+[\s,]+[a-z]+\b/i.test(text);
  return languageOfText(stepsOf(steps, 'customer').findLast(({ text }) => hasWords(text))?.text ?? '');
}

/** The requests in a message. A statement, such as "I changed my mind", stays with the request that it explains. */
export function partsOf(message: string): string[] {
  const parts: string[] = [];
  const isStatement = (text: string): boolean => HAS_SUBJECT.test(text) && !WISHES.test(text);
  for (const piece of message.split(BETWEEN_PARTS)) {
    const part = piece.replace(/^[\s,，。.]+|[\s,，。.]+$/g, '');
    if (!wordsIn(part).length || isSmallTalk(part)) continue;
    const last = parts.at(-1);
    if (last && (isStatement(last) || isStatement(part))) parts[parts.length - 1] = `${last}, ${part}`;
    else parts.push(part);
  }
  return parts;
}

const isShort = (text: string): boolean => wordsIn(text).length <= MAX_SHORT_WORDS;

/** As in "I don't have one". */
export const hasNone = (text: string): boolean => isShort(text) && HAS_NONE.test(text);
export const doesNotKnow = (text: string): boolean => isShort(text) && DOES_NOT_KNOW.test(text);
export const isSmallTalk = (text: string): boolean => !wordsIn(text.replace(SMALL_TALK, '')).length;
export const givesUp = (text: string): boolean => GIVES_UP.test(text);
export const isQuestion = (text: string): boolean => ASKS.test(text);

export function yesOrNo(text: string): boolean | undefined {
  if (!isShort(text)) return undefined;
  return NO.test(text) ? false : YES.test(text) || undefined;
}

/** The numbers that stand alone, so not the digits of an identifier. */
export function numbersIn(text: string): number[] {
  const plain = text.normalize('NFKC').replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const written = plain.match(/(?<![\w.-])-?\d+(?:\.\d+)?(?!\d|-\d)/g) ?? [];
  // 一下 means "briefly", and 两 is the usual word for two things.
  const words = wordsIn(
    plain
      .replaceAll('一下', '')
      .replaceAll('两', '二')
      .replace(/[零一二三四五六七八九十百千万]{2,}/g, ''),
  );
  const spelled = words.flatMap((word) => NUMBER_WORDS.map((all) => all.indexOf(word)).filter((at) => at >= 0));
  return [...written.map(Number), ...spelled];
}
