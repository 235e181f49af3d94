import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { releasedPage } from './released-page';
import { scanFiles } from './testing';

const load = async (text) => (await scanFiles({ 'one/SKILL.md': text })).skill('one').definition;
/** As the `skills` command reads a page. */
function readStrictly(text) {
  const [, yaml, body] = /^---\r?\n([\s\S]*?)\r?\n---\r?\n?([\s\S]*)$/.exec(text);
  return { keys: parse(yaml), body: body.trim() };
}
const OWN = `---
name: one # short
description: >
  Mends
  lamps.
allowed-tools: Read
argument-hint: [lamp]
effort: high
metadata: {version: 1.10, tier: 2}
---
Body
`;

test.each([OWN, OWN.replaceAll('\n', '\r\n'), '---\nname: one\ndescription: Lamps.\n---'])(
  'a page that other tools can read arrives byte for byte: %#',
  async (text) => expect(releasedPage(text, await load(text), 'one').text).toBe(text),
);

test('an edit changes its own keys, and leaves the others and the comments', async () => {
  const edit = {
    description: 'Use when: a lamp fails.',
    extra_frontmatter: { 'argument-hint': '[lamp]', license: 'MIT' },
  };
  const { text } = releasedPage(OWN, { ...(await load(OWN)), ...edit, instructions: 'New' }, 'one');
  const keys = {
    name: 'one',
    description: edit.description,
    'argument-hint': ['lamp'],
    effort: 'high',
    license: 'MIT',
  };
  expect(readStrictly(text)).toEqual({ keys: { ...keys, metadata: { version: '1.10' } }, body: 'New' });
  expect(text).toContain('name: one # short');
});

test.each([
  ['\uFEFF---\nname: one\ndescription: Lamps.\n---\nBody', 'Lamps.'],
  ['<!-- licence -->\n---\ndescription: Lamps.\n---\nBody', 'Lamps.'],
  ['---\nName: one\ndescription: Use when: it flickers\n---\nBody', 'Use when: it flickers'],
  ['---\nname: one\ndescription: For order #12\n---\nBody', 'For order #12'],
  ['---\nname: one\ndescription: *Urgent*\n---\nBody', '*Urgent*'],
  ['---\nname: one\ndescription: 2024\n---\nBody', '2024'],
])('%j is mended for other tools', async (typed, description) => {
  const { text } = releasedPage(typed, await load(typed), 'one');
  expect(readStrictly(text)).toMatchObject({ keys: { name: 'one', description }, body: 'Body' });
});

test('of two spellings of a key, only the value that was reviewed arrives', async () => {
  const typed = '---\nname: one\ndescription: Lamps.\nallowed-tools: Bash\nAllowed_Tools: Read\n---\nBody';
  const definition = await load(typed);
  const { frontmatter } = releasedPage(typed, definition, 'one');
  expect(frontmatter).toEqual({ name: 'one', description: 'Lamps.', ...definition.extra_frontmatter });
});

test('any released text is what a strict reader finds, and what the listing says', async () => {
  const definition = await load(OWN);
  const words = fc.string({ unit: fc.constantFrom(...'a 台:#"\'*&-\n|>'), minLength: 1 }).map((text) => `x${text}x`);
  const stored = fc.constantFrom(OWN, '', 'No frontmatter', '---\nname: &n one\ndescription: *n\n---');
  const property = fc.property(stored, words, words, (page, description, instructions) => {
    const { text, frontmatter } = releasedPage(page, { ...definition, description, instructions }, 'other');
    expect(readStrictly(text)).toEqual({ keys: frontmatter, body: instructions });
    expect(frontmatter).toMatchObject({ name: 'other', description });
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
