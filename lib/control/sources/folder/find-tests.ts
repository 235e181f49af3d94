import path from 'node:path';
import { holdsTests, ownFiles, SCENARIOS_FILE, TEST_FILE } from '@/lib/domain/skill/test-files';
import { getOrCreate } from '@/lib/util/collections';
import type { Disk } from './disk';
import type { LoadedSkill } from './formats/loaded-skill';
import { isJunk } from './ignored';

export interface SkillTests {
  /** The absolute paths of its unit tests. */
  testFiles: string[];
  /** It has unit tests or scenarios. */
  hasTests: boolean;
}

const TEST_FOLDERS = ['tests', 'test'];
const WANTED = [SCENARIOS_FILE, ...Object.values(TEST_FILE)];
const MAX_DEPTH = 3;
const EXECUTED = /execute_skill\(\s*(?:\w+\s*=\s*)?["']([^"']+)["']/g;
const SCENARIO_SKILL = /\bskill:\s*["']?([^\s"',}#]+)/g;

/** Finds each skill's tests: in its own folder, and in the folders of tests beside or above its code or its manifest. */
export class TestFinder {
  private readonly folders = new Map<string, string[]>();
  private readonly beside = new Map<string, string[]>();
  private readonly tests = new Map<string, Map<string, string[]>>();
  private readonly names = new Map<string, Set<string | undefined>>();

  constructor(private readonly disk: Disk) {}

  find(skill: LoadedSkill): SkillTests {
    const testFiles = this.unitTests(skill);
    const inScenarios = this.filesIn(this.disk.skillsDir, 0).some(
      (file) => SCENARIOS_FILE.test(file) && this.namesIn(file, SCENARIO_SKILL).has(skill.definition.name),
    );
    return {
      testFiles,
      hasTests: testFiles.length > 0 || inScenarios || holdsTests(skill) || this.hasOwnScenarios(skill),
    };
  }

  /** A class's version holds only what its code imports, so its folder is read here. */
  private hasOwnScenarios({ root, definition }: LoadedSkill): boolean {
    const folder = path.join(root, definition.folder);
    return folder !== this.disk.skillsDir && this.filesIn(folder, 0).some((file) => SCENARIOS_FILE.test(file));
  }

  private unitTests(skill: LoadedSkill): string[] {
    const { definition, root, written } = skill;
    const { name, handler } = definition;
    if (!handler || skill.isExport) return [];
    const pattern = TEST_FILE[handler.runtime];
    const homes = [...new Set([path.join(root, definition.folder), path.dirname(written.place.file)])];
    const above = new Set(homes.flatMap((home) => this.disk.ancestors(home)));
    const folders = [
      ...homes.map((home) => this.testsIn(home, 0, pattern)),
      ...[...above]
        .flatMap((folder) => this.testFolders(folder))
        .map((tests) => this.testsIn(tests, MAX_DEPTH, pattern)),
    ];
    const subjects = [name, ...(handler.class_name ? [handler.class_name, path.parse(handler.entry).name] : [])].map(
      subjectOf,
    );
    const topics = [...subjects.map((subject) => `subject ${subject}`), `skill ${name}`];
    const about = folders.flatMap((tests) => topics.flatMap((topic) => tests.get(topic) ?? []).sort());
    const own = ownFiles(skill, pattern).map((file) => path.join(root, file));
    return [...new Set([...own, ...about])];
  }

  private testFolders(folder: string): string[] {
    return getOrCreate(this.beside, folder, () =>
      TEST_FOLDERS.map((name) => path.join(folder, name)).filter((tests) => this.disk.isFolder(tests)),
    );
  }

  /** A folder's tests by what they are about, so that no skill has to go through the tests of all the others. */
  private testsIn(folder: string, depth: number, pattern: RegExp): Map<string, string[]> {
    return getOrCreate(this.tests, `${depth} ${pattern} ${folder}`, () => {
      const tests = new Map<string, string[]>();
      for (const file of this.filesIn(folder, depth).filter((one) => pattern.test(one))) {
        const executed = [...this.namesIn(file, EXECUTED)].map((name) => `skill ${name}`);
        for (const topic of [`subject ${subjectOf(path.parse(file).name)}`, ...executed])
          getOrCreate(tests, topic, (): string[] => []).push(file);
      }
      return tests;
    });
  }

  /** The tests and scenario files in a folder. */
  private filesIn(folder: string, depth: number): string[] {
    return getOrCreate(this.folders, `${depth} ${folder}`, () =>
      orNothing(() => (this.disk.isFolder(folder) ? this.disk.list(folder) : []))
        .filter((entry) => !isJunk(this.disk, entry))
        .flatMap((entry) => {
          if (entry.kind === 'file') return WANTED.some((pattern) => pattern.test(entry.path)) ? entry.path : [];
          return entry.kind === 'folder' && depth > 0 ? this.filesIn(entry.path, depth - 1) : [];
        }),
    );
  }

  private namesIn(file: string, pattern: RegExp): Set<string | undefined> {
    const read = () => Array.from(this.disk.text(file).matchAll(pattern), ([, name]) => name);
    return getOrCreate(this.names, file, () => new Set(orNothing(read)));
  }
}

/** The same for `query_order`, `QueryOrderSkill`, `test_query_order` and `query-order.test`. */
const subjectOf = (name: string): string =>
  name
    .toLowerCase()
    .replace(/^test_|[._](test|spec)$/g, '')
    .replace(/[_-]/g, '')
    .replace(/(?<=.)skill$/, '');

/** A test that cannot be read must not stop its skill from loading. */
function orNothing<Item>(read: () => Item[]): Item[] {
  try {
    return read();
  } catch {
    return [];
  }
}
