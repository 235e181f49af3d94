import { z } from 'zod';
import type { Permission } from '@/lib/domain/access/roles';
import { teamNameSchema } from '@/lib/domain/access/team';
import { text } from '@/lib/util/zod-fields';

/** Its summary is the message `operation.ID`. */
export interface Operation {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Under `API_BASE`. Each `{field}` is a field of `input`; the others are the query of a GET or else the body. */
  path: string;
  /** `public` is for the steps of signing in, and nothing else. */
  permission: Permission | 'public';
  /**
   * A role in one team is enough, because the handler checks the team of what it touches. Without this, `operate` and
   * `administer` take a role across the install, except where the operation names its skills.
   */
  byTeam?: true;
  input: z.ZodObject;
  output: z.ZodType;
  /** The largest body, where it is not the usual. */
  maxBytes?: number;
}

export type Operations = Record<string, Operation>;

export const name = text(256);
export const id = text(64);
export const version = text(64);
/** Narrows a list to one team's skills. */
export const team = teamNameSchema.optional();
/** A boolean in a query string. */
export const flag = z.union([z.boolean(), z.stringbool()]).optional();

/** It acts on the skill in its path, or on those of a bulk action. The permission is checked for each of them. */
export const namesSkills = ({ path, input }: Operation): boolean =>
  path.startsWith('/skills/{name}') || (['/switches', '/archive'].includes(path) && 'skills' in input.shape);

export const isInstallWide = (operation: Operation): boolean =>
  ['operate', 'administer'].includes(operation.permission) && !operation.byTeam && !namesSkills(operation);
