import { definitionSchema } from '@/lib/domain/skill/definition';
import { isObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import type { SourceNode } from '../parsing/source-node';
import { asFlag, isNoneWord } from '../parsing/spelling';
import { quote, type Reporter } from '../problems';
import type { Field } from './aliases';

/** Text, even where a colon or a dash made YAML read a sentence as a map or a list. */
export function asText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asText).join('\n');
  if (!isObject(value)) return String(value ?? '').trim();
  return Object.entries(value)
    .map(([key, inner]) => `${key}: ${asText(inner)}`.trim())
    .join('\n');
}

const LABELS = ['name', 'skill', 'phrase', 'keyword', 'pattern', 'text', 'query'];

/** One name or phrase, which some formats wrap: `{name: query_order, version: 2}`. */
export function asLabel(value: unknown): string {
  const label = isObject(value) ? LABELS.find((key) => typeof value[key] === 'string') : undefined;
  return asText(label ? (value as Record<string, string>)[label] : value);
}

export const COMMAS = /[,，、\n]/;
export const LINES = /\n/;

/** A list, or one string that holds its items between `separator`s. Items of a real list are never split. */
export function asList(value: unknown, separator: RegExp): string[] {
  const itemsOf = (inner: unknown): string[] => {
    if (Array.isArray(inner)) return inner.flatMap(itemsOf);
    const isGrouped = isObject(inner) && Object.values(inner).some(Array.isArray);
    return isGrouped ? Object.values(inner).filter(Array.isArray).flatMap(itemsOf) : [asLabel(inner)];
  };
  if (typeof value === 'object') return [...new Set(itemsOf(value))].filter(Boolean);
  if (isNoneWord(String(value))) return [];
  const items = String(value).split(separator);
  return [...new Set(items.map((item) => item.trim().replace(/^[-*] +|^["“](.*)["”]$/g, '$1')))].filter(Boolean);
}

/** Skill names. A map lists them under `skills`, beside packages and programs, or has them as its keys. */
export function asNames(value: unknown): string[] {
  if (!isObject(value)) return asList(value, COMMAS).filter((name) => !isNoneWord(name));
  const isGrouped = Object.values(value).some((inner) => typeof inner === 'object');
  return isGrouped ? asNames(value.skills ?? value.required ?? []) : Object.keys(value);
}

const MILLISECONDS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?|毫秒)$/, 1],
  [/^(s|secs?|seconds?|秒)$/, 1000],
  [/^(m|mins?|minutes?|分钟)$/, 60_000],
  [/^(h|hours?)$/, 3_600_000],
];
const MEGABYTES: [RegExp, number][] = [
  [/^(m|mb|mi|mib)$/, 1],
  [/^(g|gb|gi|gib)$/, 1024],
];

function amountOf(value: unknown, units: [RegExp, number][], usualUnit: string): number {
  const [, digits, unit] = /^(\d[\d_]*(?:\.\d+)?)\s*(\D*)$/.exec(asText(value).toLowerCase()) ?? [];
  const factor = units.find(([names]) => names.test(unit || usualUnit))?.[1] ?? Number.NaN;
  return Math.round(Number(digits?.replaceAll('_', '')) * factor);
}

export function readTimeout({ key, source }: Field, report: Reporter): number {
  const inSeconds = key !== 'timeout_ms';
  const timeout = amountOf(source.value, MILLISECONDS, inSeconds ? 's' : 'ms');
  const remedy = msg('remedy.write_timeout');
  if (!definitionSchema.shape.timeout_ms.safeParse(timeout).success) {
    const unit = inSeconds ? msg('definition.seconds') : msg('definition.milliseconds');
    throw source.error(msg('definition.bad_timeout', { key, value: quote(source.value), unit }), remedy);
  }
  if (key === 'timeout' && Number(source.value) >= 1000)
    report.warn(source.place, msg('definition.long_timeout', { value: String(source.value) }), remedy);
  return timeout;
}

export function readMemory({ source }: Field): number {
  const memory = amountOf(source.value, MEGABYTES, 'mb');
  if (definitionSchema.shape.memory_mb.safeParse(memory).success) return memory;
  throw source.error(msg('definition.bad_memory', { value: quote(source.value) }), msg('remedy.give_memory'));
}

export function readConcurrency({ source }: Field): number {
  const count = Number(asText(source.value));
  if (definitionSchema.shape.max_concurrency.safeParse(count).success) return count;
  throw source.error(msg('definition.bad_concurrency', { value: quote(source.value) }), msg('remedy.give_concurrency'));
}

export function readRetrySetting(field: 'retries' | 'retry_delay_ms', { key, source }: Field): number {
  const amount =
    field === 'retries' ? Number(asText(source.value) || Number.NaN) : amountOf(source.value, MILLISECONDS, 'ms');
  if (definitionSchema.shape[field].safeParse(amount).success) return amount;
  throw source.error(msg('definition.bad_retries', { key, value: quote(source.value) }), msg('remedy.give_retries'));
}

export function readFlag(source: SourceNode, key: string): boolean {
  const flag = asFlag(source.value);
  if (flag !== undefined) return flag;
  throw source.error(msg('definition.bad_flag', { key, value: quote(source.value) }), msg('remedy.write_flag'));
}
