import type { Settings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';

export const SERVER_ROLES = ['gateway', 'control', 'worker'] as const;
export type ServerRole = (typeof SERVER_ROLES)[number];

export interface ServeOptions {
  dev: boolean;
  strict: boolean;
  console: boolean;
  /** Without it, every role runs, and the gateway has a process to itself. */
  role?: ServerRole[];
  workers: number;
  /** The name of this process in the plan, if the first process started it. */
  child?: string;
}

/** One process of a `skillops serve`. */
export interface ServerProcess extends Record<ServerRole, boolean> {
  name: string;
  /** The first process holds the data folder, starts the others and outlives them. */
  isFirst: boolean;
}

/** The processes that one command runs. Each of them works this out from the same options. */
export function planProcesses({ role, workers }: ServeOptions, { databaseUrl }: Settings): ServerProcess[] {
  if (role && !databaseUrl && SERVER_ROLES.some((one) => !role.includes(one)))
    throw new CommandError(
      'Roles share nothing but Postgres, so --role needs DATABASE_URL. Without --role, one command runs them all.',
    );
  if (workers > 1 && role && !role.includes('gateway'))
    throw new CommandError('--workers sets the number of gateways, so it needs the role gateway.');
  const process = (name: string, roles: readonly ServerRole[]): ServerProcess => ({
    name,
    isFirst: name === 'first',
    gateway: roles.includes('gateway'),
    control: roles.includes('control'),
    worker: roles.includes('worker'),
  });
  return [
    process('first', role ?? ['gateway']),
    ...Array.from({ length: workers - 1 }, (_, index) => process(`gateway-${index + 2}`, ['gateway'])),
    ...(role ? [] : [process('control', ['control', 'worker'])]),
  ];
}

/** Control on a port of its own also runs calls, such as those of the playground. */
export const runsCalls = ({ gateway, control, isFirst }: ServerProcess): boolean => gateway || (control && isFirst);
