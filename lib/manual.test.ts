// Checks the manual against the code, and its pages against each other.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { errorCodeSchema } from '@/lib/domain/call/schema';
import { packagePath } from '@/lib/platform/paths';
import { environmentSchema } from '@/lib/platform/settings';
import { blocksOf } from '@/lib/testing/snippets';
import { REFUSALS } from '@/lib/util/errors';
import english from '@/messages/en';
import chinese from '@/messages/zh-CN';

const read = (file) => readFileSync(packagePath(file), 'utf8');
const filesIn = (folder) => readdirSync(packagePath(folder), { recursive: true }).map((file) => `${folder}/${file}`);
const pages = [...readdirSync(packagePath()), ...filesIn('docs')].filter((file) => file.endsWith('.md'));

/** The first group of each match. */
const findAll = (pattern, text) => Array.from(text.matchAll(pattern), ([, found]) => found);
const proseOf = (page) => read(page).replace(/^ *```.*?^ *```$/gms, '');
const linksIn = (page) => findAll(/\]\((?!https?:)([^)\s]+)\)/g, proseOf(page).replace(/`[^`\n]*`/g, ''));
const cellsOf = (row) => Array.from(row.split('|').slice(1, -1), (cell) => cell.trim());
const rowsOf = (text) => findAll(/^(\|.*)$/gm, text).map(cellsOf);
const sectionOf = (page, heading) =>
  read(page)
    .split(/^#+ /m)
    .find((section) => section.startsWith(`${heading}\n`));

describe('links', () => {
  /** As GitHub makes them. */
  const anchorsOf = (page) =>
    findAll(/^#+ (.*)$/gm, proseOf(page)).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\p{L}\p{N}_ -]/gu, '')
        .replaceAll(' ', '-'),
    );

  it('every relative link leads to a file, and to a heading if it names one', () => {
    const broken = pages.flatMap((page) =>
      linksIn(page).flatMap((link) => {
        const [file, anchor] = link.split('#');
        const target = file ? path.join(path.dirname(page), file) : page;
        const resolves = existsSync(packagePath(target)) && (!anchor || anchorsOf(target).includes(anchor));
        return resolves ? [] : `${page}: ${link}`;
      }),
    );
    expect(broken).toEqual([]);
  });

  it.each(['README.md', 'README.zh-CN.md'])('%s lists every page', (readme) => {
    const listed = linksIn(readme).map((link) => link.replace('zh-CN/', ''));
    expect(pages.filter((page) => path.dirname(page) === 'docs' && !listed.includes(page))).toEqual([]);
  });
});

describe('languages', () => {
  const translated = pages.filter((page) => page.startsWith('docs/zh-CN/'));

  it.each(translated)('%s has the code, headings and table rows of the English page', (page) => {
    const outline = (file) => ({
      code: findAll(/^(```\w*\n.*?^```)$/gms, read(file)),
      headings: findAll(/^(#+) /gm, proseOf(file)),
      rows: rowsOf(read(file)).length,
    });
    expect(outline(page)).toEqual(outline(page.replace('zh-CN/', '')));
  });

  it('both glossaries pair the same terms', () => {
    const termsOf = (page) => rowsOf(read(page)).filter(([term]) => !['Term', '术语', '---'].includes(term));
    const pairs = termsOf('docs/glossary.md').map(([term, translation]) => [term, translation]);
    expect(termsOf('docs/zh-CN/glossary.md').map(([translation, term]) => [term, translation])).toEqual(pairs);
  });

  const textsOf = (messages) => (typeof messages === 'string' ? messages : Object.values(messages).flatMap(textsOf));

  it.each([
    ['docs/tutorial.md', english],
    ['docs/zh-CN/tutorial.md', chinese],
  ])('the console has each label that %s puts in bold', (page, messages) => {
    const texts = textsOf(messages).map((text) => text.replace('{skill}', 'track_parcel'));
    expect(findAll(/\*\*(.+?)\*\*/g, read(page)).filter((label) => !texts.includes(label))).toEqual([]);
  });
});

describe('settings', () => {
  const section = sectionOf('docs/operating.md', 'Settings');

  it('the table names every setting', () => {
    expect(Object.keys(environmentSchema.shape).filter((name) => !section.includes(`\`${name}\``))).toEqual([]);
  });

  it('the table gives each default', () => {
    const shown = new Map(rowsOf(section.replaceAll('`', '')).map(([name, value]) => [name, value]));
    const defaults = Object.entries(environmentSchema.parse({})).filter(
      ([name, value]) => shown.has(name) && !Array.isArray(value),
    );
    expect(defaults.map(([name]) => [name, shown.get(name)])).toEqual(
      defaults.map(([name, value]) => [name, String(value)]),
    );
  });

  it('the code has every variable that a page names', () => {
    const sources = [...filesIn('lib'), 'compose.yaml'].filter((file) => /(?<!\.test)\.(ts|yaml)$/.test(file));
    const variablesIn = (file) => findAll(/\b(SKILLOPS_[A-Z_]*[A-Z])\b/g, read(file));
    const known = new Set(sources.flatMap(variablesIn));
    expect(pages.flatMap(variablesIn).filter((name) => !known.has(name))).toEqual([]);
  });
});

describe('errors', () => {
  it("the table of a call's errors has exactly the codes of the envelope", () => {
    const table = findAll(/^(\|.*)$/gm, sectionOf('docs/api.md', '`POST /execute`')).join('\n');
    expect(new Set(findAll(/`([A-Z_]+)`/g, table))).toEqual(new Set(errorCodeSchema.options));
  });

  it('the table of refusals has exactly their codes and statuses', () => {
    const rows = rowsOf(sectionOf('docs/api.md', 'Refusals').replaceAll('`', '')).slice(2);
    expect(Object.fromEntries(rows.map(([code, status]) => [code, Number(status)]))).toEqual(REFUSALS);
  });
});

describe('commands', () => {
  let program: Command;
  beforeAll(async () => {
    // The entry point parses the arguments when it is imported.
    const parse = vi.spyOn(Command.prototype, 'parseAsync').mockResolvedValue(undefined);
    await import('@/lib/apps/cli/cli.main');
    [program] = parse.mock.contexts;
    parse.mockRestore();
  });

  const leavesOf = (command) => (command.commands.length ? command.commands.flatMap(leavesOf) : [command]);
  const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

  it('docs/commands.md is the help of every command; `npm test -- lib/manual -u` writes it', async () => {
    const sections = leavesOf(program).map((command) => {
      command.helpOption(false).configureHelp({ helpWidth: 110 });
      return `## ${nameOf(command)}\n\n\`\`\`text\n${command.helpInformation().replace(/ +$/gm, '').trim()}\n\`\`\`\n`;
    });
    const page = `# Commands

This page is generated from what \`skillops COMMAND --help\` prints. In a clone, \`skillops\` is \`node bin/skillops.js\`.
A command with \`--url\` talks to a running install, and needs an [API key](keys.md) in \`SKILLOPS_KEY\`:

\`\`\`sh
SKILLOPS_KEY=sko_... skillops list --url http://localhost:3000
\`\`\`

${sections.join('\n')}`;
    await expect(page).toMatchFileSnapshot(packagePath('docs/commands.md'));
  });

  it('every command and option in an example exists', () => {
    const examples = pages.flatMap((page) =>
      [...blocksOf(read(page), 'sh'), ...findAll(/`([^`\n]+)`/g, proseOf(page))].flatMap((code) =>
        findAll(/(?:^|[(|&] ?|npx |=\S+ ) *(skillops [a-z][^\n#|&)]*)/gm, code),
      ),
    );
    const commands = [...leavesOf(program), ...program.commands];
    const unknown = examples.filter((example) => {
      const command = commands.find((one) => `${example} `.startsWith(`${nameOf(one)} `));
      const flags = findAll(/ (--[a-z][\w-]*)/g, example);
      return !command || flags.some((flag) => !command.options.some(({ long }) => long === flag));
    });
    expect(examples.length).toBeGreaterThan(50);
    expect(unknown).toEqual([]);
  });
});
