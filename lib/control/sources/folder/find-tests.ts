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
const MAX_DEPTH = 3;
const EXECUTED = /execute_skill\(\s*(?:\w+\s*=\s*)?["']([^"']+)["']/g;
const SCENARIO_SKILL = /\bskill:\s*["']?([^\s"',}#]+)/g;

/** Finds each skill's tests: in its own folder, and in the folders of tests beside or above its code or its manifest. */
export class TestFinder {
  private readonly folders = new Map<string, string[]>();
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
    const { definition, root, draft } = skill;
    const { name, handler } = definition;
    if (!handler || skill.isExport) return [];
    const pattern = TEST_FILE[handler.runtime];
    const homes = [path.join(root, definition.folder), path.dirname(draft.place.file)];
    const above = new Set(homes.flatMap((home) => this.disk.ancestors(home)));
    const candidates = [
      ...homes.flatMap((home) => this.filesIn(home, 0)),
      ...[...above].flatMap((folder) =>
        TEST_FOLDERS.flatMap((tests) => this.filesIn(path.join(folder, tests), MAX_DEPTH)),
      ),
    ];
    const subjects = [name, ...(handler.class_name ? [handler.class_name, path.parse(handler.entry).name] : [])].map(
      subjectOf,
    );
    const isAbout = (file: string): boolean =>
      subjects.includes(subjectOf(path.parse(file).name)) || this.namesIn(file, EXECUTED).has(name);
    const own = ownFiles(skill, pattern).map((file) => path.join(root, file));
    return [...new Set([...own, ...candidates.filter((file) => pattern.test(file) && isAbout(file))])];
  }

  private filesIn(folder: string, depth: number): string[] {
    return getOrCreate(this.folders, `${depth} ${folder}`, () =>
      orNothing(() => (this.disk.isFolder(folder) ? this.disk.list(folder) : []))
        .filter((entry) => !isJunk(this.disk, entry))
        .flatMap((entry) => {
          if (entry.kind === 'file') return entry.path;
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
