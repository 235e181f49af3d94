import { z } from 'zod';
import type { Owned } from '@/lib/domain/access/team';
import type { SkillContent } from './definition';

export const stageSchema = z.enum(['live', 'shadow', 'deprecated', 'archived']);
export type LifecycleStage = z.infer<typeof stageSchema>;

export interface SkillVersion extends SkillContent {
  version: string;
  /** Why its stored definition could not be read whole. Such a version is shown, but never offered or run. */
  unreadable?: string;
}

export interface SkillState extends Owned {
  name: string;
  enabled: boolean;
  stage: LifecycleStage;
  stable: SkillVersion | null;
  rollout: RunningRollout | null;
  /** How often an operator has reset its circuit breakers. */
  resets?: number;
}

export interface RunningRollout {
  id: string;
  salt: string;
  percent: number;
  candidate: SkillVersion;
}

/** Every skill by name. Each call reads this again, so a switch takes effect at once. */
export type SkillSource = () => ReadonlyMap<string, SkillState>;
