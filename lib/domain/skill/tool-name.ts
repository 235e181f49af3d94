import { getOrCreate } from '@/lib/util/collections';
import { sha256 } from './digest';

const plainName = (name: string): string => name.replace(/[^\w-]+/g, '_').replace(/^(?=[\d-])/, '_');

/**
 * A name that OpenAI, Anthropic and Gemini all accept. Any other name gets an alias with a hash, so that `files.read`
 * and `files/read` differ. It depends on no other skill.
 */
export function toolName(name: string): string {
  const plain = plainName(name);
  if (plain === name && name.length <= 64) return name;
  return `${plain.replace(/^_$/, 'skill').slice(0, 55)}_${sha256(name).slice(0, 8)}`;
}

/** The tool name in earlier releases, where an ASCII name had no hash. Several skills can have the same one. */
export function formerToolName(name: string): string {
  const plain = plainName(name);
  return /^[ -~]*$/.test(name) && plain.length <= 64 ? plain : toolName(name);
}

export interface NamedSkill {
  name: string;
  /** The former tool name, which a skill from an earlier release is still listed under. */
  keptToolName: string | null;
  createdAt: Date;
  isReleased: boolean;
}

/** The tool names of one install, both ways. No two skills are listed under one name. */
export class ToolNames {
  private readonly listed = new Map<string, string>();
  private readonly skills = new Map<string, string>();

  /** A name belongs to its first claim. A skill that is only proposed takes no listed name from another. */
  constructor(all: NamedSkill[]) {
    const claim = (tool: string, skill: string): boolean => getOrCreate(this.skills, tool, () => skill) === skill;
    const oldestFirst = all.toSorted((a, b) => a.createdAt.getTime() - b.createdAt.getTime());
    const [released, proposed] = [true, false].map((is) => oldestFirst.filter(({ isReleased }) => isReleased === is));
    for (const skills of [released ?? [], proposed ?? []]) {
      for (const { name } of skills) claim(name, name);
      for (const { name, keptToolName } of skills) {
        let tool = keptToolName && claim(keptToolName, name) ? keptToolName : toolName(name);
        while (!claim(tool, name)) tool = toolName(`${tool}.`);
        this.listed.set(name, tool);
      }
    }
    for (const { name } of oldestFirst) for (const tool of [toolName(name), formerToolName(name)]) claim(tool, name);
  }

  toolNameOf(skill: string): string {
    return this.listed.get(skill) ?? toolName(skill);
  }

  /** The skill that a call of this name reaches. */
  skillOf(called: string): string {
    return this.skills.get(called) ?? called;
  }
}
