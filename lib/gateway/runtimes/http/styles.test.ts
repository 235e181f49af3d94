import fc from 'fast-check';
import { expect, it } from 'vitest';
import { httpRemoteSchema } from '@/lib/domain/skill/remote';
import { InvalidArgument } from '../templates';
import { buildHttpRequest } from './request';

const build = (placements, input, remote = {}, secrets = {}) =>
  buildHttpRequest(httpRemoteSchema.parse({ url: 'http://h/', encoding: { placements }, ...remote }), input, secrets);
const VALUES = ['blue', ['blue', 'black'], { R: 100, G: 200 }];

// The table "Style Examples" of OpenAPI 3.1.1.
it.each([
  ['path', 'simple', false, 'blue', 'blue,black', 'R,100,G,200'],
  ['path', 'simple', true, 'blue', 'blue,black', 'R=100,G=200'],
  ['path', 'label', false, '.blue', '.blue,black', '.R,100,G,200'],
  ['path', 'label', true, '.blue', '.blue.black', '.R=100.G=200'],
  ['path', 'matrix', false, ';color=blue', ';color=blue,black', ';color=R,100,G,200'],
  ['path', 'matrix', true, ';color=blue', ';color=blue;color=black', ';R=100;G=200'],
  ['query', 'form', false, '?color=blue', '?color=blue,black', '?color=R,100,G,200'],
  ['query', 'form', true, '?color=blue', '?color=blue&color=black', '?R=100&G=200'],
  ['query', 'spaceDelimited', false, '?color=blue', '?color=blue%20black', '?color=R%20100%20G%20200'],
  ['query', 'pipeDelimited', false, '?color=blue', '?color=blue%7Cblack', '?color=R%7C100%7CG%7C200'],
  [
    'query',
    'deepObject',
    true,
    '?color=blue',
    '?color%5B0%5D=blue&color%5B1%5D=black',
    '?color%5BR%5D=100&color%5BG%5D=200',
  ],
])('writes a %s parameter in the style %s, with explode %s', (place, style, explode, ...expected) => {
  const url = place === 'path' ? 'http://h/{c}' : 'http://h/';
  const placements = [{ from: 'c', in: place, name: 'color', style, explode }];
  expect(VALUES.map((c) => build(placements, { c }, { url }).url.slice('http://h/'.length))).toEqual(expected);
});

it('writes headers and cookies, and lets no argument replace a header of the template', () => {
  const placements = [
    { from: 'list', in: 'header', name: 'X-List' },
    { from: 'map', in: 'header', explode: true },
    { from: 'json', in: 'header', style: 'json' },
    { from: 'key', in: 'header', name: 'x-key' },
    { from: 'theme', in: 'cookie' },
    { from: 'LOGIN', in: 'header', name: 'Authorization', style: 'basic' },
  ];
  const input = { list: [1, 2], map: { a: 1 }, json: { a: 'é\n' }, key: 'mine', theme: 'a; b=c' };
  expect(build(placements, input, { headers: { 'X-Key': 'ours', Cookie: 's=1' } }, { LOGIN: 'u:p' }).headers).toEqual({
    'x-list': '1,2',
    map: 'a=1',
    json: '{"a":"\\u00e9\\n"}',
    'x-key': 'ours',
    cookie: 's=1; theme=a%3B%20b%3Dc',
    authorization: 'Basic dTpw',
  });
});

it('refuses an exploded object that names another parameter', () => {
  const placements = [
    { from: 'filter', in: 'query' },
    { from: 'KEY', in: 'query', name: 'key' },
  ];
  const urlFor = (filter) => build(placements, { filter }, { url: 'http://h/?v=1' }, { KEY: 'k' }).url;
  expect(urlFor({ a: 1 })).toBe('http://h/?v=1&a=1&key=k');
  for (const filter of [{ key: 'mine' }, { v: 2 }]) expect(() => urlFor(filter)).toThrow(InvalidArgument);
});

it('keeps any text inside its own place, even with allow_reserved', () => {
  const pieces = fc.array(fc.constantFrom('..', '.', '/', '\\', '%2e', '?', '#', '&', '=', '+', 'a', ' ', 'é'));
  const text = pieces.map((all) => all.join(''));
  fc.assert(
    fc.property(text, text, fc.boolean(), (p, q, allow_reserved) => {
      const placements = [
        { from: 'p', in: 'path', allow_reserved },
        { from: 'q', in: 'query', allow_reserved },
      ];
      const send = () => new URL(build(placements, { p, q }, { url: 'http://h/a/{p}/z' }).url);
      const segments = allow_reserved ? p.split('/') : [p];
      if (segments.some((one) => /^\.{0,2}$/.test(one))) return void expect(send).toThrow(InvalidArgument);
      expect(send().pathname.split('/').map(decodeURIComponent)).toEqual(['', 'a', ...segments, 'z']);
      expect([...send().searchParams]).toEqual([['q', q]]);
    }),
    { seed: 1, numRuns: 500 },
  );
});
