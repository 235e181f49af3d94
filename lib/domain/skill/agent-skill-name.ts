import { sha256 } from './digest';

function plainName(name: string): string {
  const plain = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '');
  const losesNothing = plain === name || plain.replaceAll('-', '_') === name;
  return losesNothing && plain.length <= 64
    ? plain
    : `${plain.slice(0, 55).replace(/-$/, '') || 'skill'}-${sha256(name).slice(0, 8)}`;
}

/** The name that the Agent Skills specification would accept. `a_b` becomes `a-b`, unless another skill has that name. */
export function agentSkillName(name: string, isTaken: (name: string) => boolean = () => false): string {
  const usual = plainName(name);
  return usual !== name && isTaken(usual) ? plainName(`${name}.`) : usual;
}
