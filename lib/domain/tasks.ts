import { z } from 'zod';
import { localizable, timestamp } from '@/lib/util/zod-fields';

/** A server's background tasks. Each has a name and advice under `tasks` in the messages. */
export const taskSchema = z.enum([
  'read_changes',
  'load_changes',
  'load_version',
  'check_secret_key',
  'encrypt_stored',
  'install_packages',
  'write_log',
  'store_log',
  'store_traces',
  'keep_log',
  'guard_rollouts',
  'renew_lease',
  'save_answer',
  'continue_flow',
  'run_approvals',
  'save_key_use',
  'check_key_expiry',
  'check_incidents',
  'tell_teams',
  'read_upstreams',
  'save_token',
  'prepare_alerts',
  'deliver_alerts',
  'export_traces',
  'reach_identity_provider',
  'index_skills',
  'embed_skills',
  'run_jobs',
  'make_reports',
  'run_evals',
  'clean_up',
  'reach_process',
  'restart_process',
  'restart_postgres',
  'maintain_postgres',
  'reload_folder',
  'unexpected',
]);

/** A task whose latest tries have failed. */
export const failingTaskSchema = z.object({
  task: taskSchema,
  /** What it fails for, such as a webhook's name; '' if the task fails as a whole. */
  subject: z.string(),
  since: timestamp,
  failures: z.int(),
  /** The latest error. */
  cause: localizable,
});

export type Task = z.infer<typeof taskSchema>;
export type FailingTask = z.infer<typeof failingTaskSchema>;
