import { existsSync, readFileSync } from 'node:fs';
import { type SandboxSettings, sandboxWith } from '@/lib/platform/sandbox';
import { CommandError, messageOf } from '@/lib/util/errors';
import { runnerEnvironment } from './environment';
import { nodeFiles } from './npm';
import { runProgram } from './run-program';

const NEEDS_LINUX = 'Bubblewrap runs only on Linux. Run SkillOps on Linux, or in a Linux container.';
const NEEDS_BWRAP = 'Install bubblewrap 0.8 or later: on Debian and Ubuntu, `apt install bubblewrap`.';
const NEEDS_CONTAINER_OPTIONS =
  'Start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.';
const NEEDS_PROFILE =
  'AppArmor keeps bwrap from making user namespaces, as on Ubuntu 24.04. Give it a profile with `userns,`, as docs/sandbox.md shows.';
const NEEDS_NAMESPACES =
  'Allow user namespaces: `sysctl user.max_user_namespaces=15000`, and `sysctl kernel.unprivileged_userns_clone=1` where that exists. Under systemd, remove RestrictNamespaces= from the unit.';
const NEEDS_PATHS = 'If Node needs files outside its own folder, list them in SKILLOPS_SANDBOX_PATHS.';
const NEEDS_CHILDREN = 'Memory limits need a kernel that was built with CONFIG_PROC_CHILDREN.';

function remedyFor(output: string): string {
  if (/could not be started|Unknown option/.test(output)) return NEEDS_BWRAP;
  if (!/namespace|uid map|not permitted|Permission denied|Read-only file system/i.test(output)) return NEEDS_PATHS;
  if (existsSync('/.dockerenv') || existsSync('/run/.containerenv') || process.env.KUBERNETES_SERVICE_HOST)
    return NEEDS_CONTAINER_OPTIONS;
  const appArmor = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';
  return existsSync(appArmor) && readFileSync(appArmor, 'utf8').trim() === '1' ? NEEDS_PROFILE : NEEDS_NAMESPACES;
}

function refuse(...why: string[]): never {
  const lead = 'Not starting, because SKILLOPS_SANDBOX is set and the sandbox does not work here.';
  throw new CommandError([lead, ...why, 'To run skills with no sandbox, unset SKILLOPS_SANDBOX.'].join('\n'));
}

/** Starts Node in a sandbox such as a runner gets. If that fails, it throws with the cause and what to do. */
export async function checkSandbox(settings: SandboxSettings): Promise<void> {
  if (process.platform !== 'linux') refuse(NEEDS_LINUX);
  const missing = settings.read.find((file) => !existsSync(file));
  if (missing) refuse(`SKILLOPS_SANDBOX_PATHS lists ${missing}, which does not exist.`);
  await runProgram([process.execPath, '--version'], {
    failure: 'A trial run failed',
    env: runnerEnvironment([], []),
    sandbox: sandboxWith(settings, { read: nodeFiles() }),
  }).catch((error) => refuse(messageOf(error), remedyFor(messageOf(error))));
  if (!existsSync(`/proc/self/task/${process.pid}/children`)) refuse(NEEDS_CHILDREN);
}
