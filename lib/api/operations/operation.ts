import { z } from 'zod';
import type { Permission } from '@/lib/domain/access/roles';
import { teamNameSchema } from '@/lib/domain/access/team';
import type { JsonObject } from '@/lib/util/json';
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
  /** It can be a stop, such as a switch-off or a revocation. So checking its session must not wait for a long change. */
  stops?: true;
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

const namesSkill = ({ path }: Operation): boolean => path.startsWith('/skills/{name}');
const isBulk = ({ path, method }: Operation): boolean => method === 'POST' && ['/switches', '/archive'].includes(path);

/** The skills that a request acts on: the one in its path, or those of a bulk action. The permission is checked for each. */
export const skillsNamedBy = (operation: Operation, { name, skills }: JsonObject): string[] =>
  namesSkill(operation) ? [String(name)] : isBulk(operation) ? (skills as string[]) : [];

export const isInstallWide = (operation: Operation): boolean =>
  ['operate', 'administer'].includes(operation.permission) &&
  !operation.byTeam &&
  !namesSkill(operation) &&
  !isBulk(operation);
