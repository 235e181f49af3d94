import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { operations } from '@/lib/api/contract';
import { packagePath } from '@/lib/platform/paths';
import en from '@/messages/en/server';
import zh from '@/messages/zh-CN/server.json' with { type: 'json' };
import { joinMessages, localize, Message, msg } from './message';
import { storable } from './storable';
import { paramsOf, restoreFrom, toStored, withRestoredMessages, withStoredMessages } from './stored-messages';

const patternsOf = (catalog: object) =>
  new Map(
    Object.entries(catalog).flatMap(([group, patterns]) =>
      Object.entries<string>(patterns).map(([name, pattern]) => [`${group}.${name}`, pattern]),
    ),
  );
const [english, chinese] = [patternsOf(en), patternsOf(zh)];
const throughJson = (value: unknown) => JSON.parse(JSON.stringify(value));

it('has the same codes and parameters in both languages, and shows every parameter', () => {
  expect([...chinese.keys()].sort()).toEqual([...english.keys()].sort());
  for (const [code, pattern] of english) {
    const names = paramsOf(pattern).sort();
    expect(paramsOf(chinese.get(code)).sort(), code).toEqual(names);
    const message = new Message(code, Object.fromEntries(names.map((name, index) => [name, 9000 + index])));
    for (const text of [localize(message, 'en'), localize(message, 'zh-CN')]) {
      // A pattern that cannot be formatted comes back as its code.
      expect(text).not.toBe(code);
      for (const value of Object.values(message.params)) expect(text, code).toContain(String(value));
    }
  }
});

it('has no code that the server does not use', () => {
  const source = readdirSync(packagePath('lib'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts') && !/\.test\.|generated/.test(file))
    .map((file) => readFileSync(packagePath('lib', file), 'utf8'))
    .join();
  const summaries = Object.keys(operations).map((id) => `operation.${id}`);
  expect([...english.keys()].filter((code) => !summaries.includes(code) && !source.includes(`'${code}'`))).toEqual([]);
});

it.each([
  [
    joinMessages([msg('skill.unknown_field'), msg('common.did_you_mean', { name: 'description' })], ' '),
    'This field cannot be set here. Did you mean description?',
    '这里不能设置该字段。 是否想写 description？',
  ],
  [
    msg('flow.reads_later_step', { reader: msg('flow.output'), variable: ['a', 'b'] }),
    'The output reads a, b, which comes later.',
    expect.stringMatching(/^输出.*a, b/),
  ],
  [
    msg('skill.not_found', { name: "$& {name} '<b>" }),
    "There is no skill named $& {name} '<b>.",
    "没有名为 $& {name} '<b> 的技能。",
  ],
  [msg('review.needs_comment', { count: 1 }), expect.stringContaining('1 eval case.'), expect.stringContaining('1 条')],
  [msg('review.needs_comment', { count: 1200 }), expect.stringContaining('1200 eval cases.'), expect.any(String)],
])('%s is English in JSON, and can be said in Chinese after it is stored', (message, inEnglish, inChinese) => {
  expect(throughJson(message)).toEqual(inEnglish);
  expect(localize(message, 'zh-CN')).toEqual(inChinese);
  const row = throughJson(withStoredMessages({ line: 3, message }));
  expect(row).toMatchObject({ line: 3, message: inEnglish });
  expect(withRestoredMessages(row)).toStrictEqual({ line: 3, message });
});

it('keeps a stored text in English if it has no code, or one that another release wrote', () => {
  const text = 'There is no skill named a.';
  const [stored] = throughJson(toStored([msg('skill.not_found', { name: 'a' })]));
  expect(withRestoredMessages({ message: text })).toEqual({ message: text });
  expect(restoreFrom(null)(text)).toBe(text);
  expect(restoreFrom([stored])('An older server wrote this.')).toBe('An older server wrote this.');
  expect(restoreFrom([{ ...stored, code: 'skill.vanished' }])(text)).toBe(text);
  expect(restoreFrom([{ ...stored, params: { skill: 'a' } }])(text)).toBe(text);
});

it('stays a message when it is made fit for Postgres', () => {
  expect(storable(msg('skill.not_found', { name: 'a\0' }))).toStrictEqual(msg('skill.not_found', { name: 'a\uFFFD' }));
});
