import type { RegistryContext } from '@/lib/control/registry';
import { visibleTo } from '@/lib/domain/access/authorize';
import { seedOf } from '@/lib/domain/rollout/bucket';
import { toolOf } from '@/lib/domain/skill/tool';
import type { SkillVersion } from '@/lib/domain/skill/version';
import type { FunctionTexts } from './schema';

/**
 * What is released of the named skills that run elsewhere. It gives both sides of a rollout, so that a client can choose
 * for any subject without a request.
 */
export function getFunctionTexts(
  { catalogue, actor, revisions, settings }: RegistryContext & { settings: { toolExamples: boolean } },
  { names }: { names: string[] },
): FunctionTexts {
  const visible = visibleTo(actor, catalogue.skills);
  function textOf({ version, definition }: SkillVersion) {
    const { description, parameters } = toolOf(definition, settings.toolExamples);
    return { version, description, parameters };
  }
  const functions = [...new Set(names)].flatMap((name): FunctionTexts['functions'][number] | [] => {
    const entry = visible.get(catalogue.resolveAlias(name));
    if (!entry || !(entry.stable ?? entry.rollout)) return [];
    const { enabled, stage, stable, rollout, shown } = entry;
    if (shown.definition.kind !== 'external' || shown.unreadable || rollout?.candidate.unreadable) return [];
    const offered = enabled && stage === 'live' && !shown.definition.internal;
    if (!offered) return { name, offered, stable: null, rollout: null };
    return {
      name,
      offered,
      stable: stable && textOf(stable),
      rollout: rollout && {
        id: rollout.id,
        seed: seedOf(entry.name, rollout.salt),
        percent: rollout.percent,
        candidate: textOf(rollout.candidate),
      },
    };
  });
  return { revision: revisions.seen, functions };
}
