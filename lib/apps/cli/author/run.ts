import { buffer } from 'node:stream/consumers';
import { formatProblem } from '@/lib/control/sources/folder';
import { CommandError, messageOf } from '@/lib/util/errors';
import { decodeUtf8, parseJson } from '@/lib/util/parse-json';
import { openFolder, withWorkbench } from './workbench';

interface RunOptions {
  dir?: string;
  input?: string;
  user?: string;
  dryRun?: boolean;
  approve?: boolean;
  json?: boolean;
}

function readInput(json = ''): unknown {
  try {
    return json.trim() ? parseJson(json) : {};
  } catch (error) {
    throw new CommandError(`--input is not JSON (${messageOf(error)}). Quote it like this: --input '{"name": "Ada"}'`);
  }
}

async function readStdin(): Promise<string> {
  const bytes = await buffer(process.stdin);
  try {
    return decodeUtf8(bytes);
  } catch {
    throw new CommandError('The input is not UTF-8 text. Save it as UTF-8.');
  }
}

/** The envelope goes to stdout, and all else to stderr. */
export async function runSkill(
  name: string,
  { dir, input, user, dryRun, approve = false, json }: RunOptions,
): Promise<void> {
  const folder = await openFolder(dir);
  // The gateway answers an unknown name with similar names, but knows nothing of broken skills.
  const problems = folder.scan.problems.filter(({ skill }) => skill === name || skill === null);
  for (const problem of problems) console.error(formatProblem(problem));

  const given = readInput(input === '-' ? await readStdin() : input);
  await withWorkbench(folder, async ({ execute, spans }) => {
    const envelope = await execute({ skill: name, input: given, user, dry_run: dryRun }, approve);
    if (envelope.error?.code === 'APPROVAL_PENDING')
      console.error('On a server, this call would wait for a person. To run it here, add --approve.');
    if (!json) {
      for (const { skill, printed = '', outcome } of spans) {
        const said = printed.split('\n').concat(outcome.ok ? [] : (outcome.stack?.split('\n') ?? []));
        for (const line of said.filter(Boolean)) console.error(`[${skill}] ${line}`);
      }
    }
    console.log(JSON.stringify(envelope, null, json ? 0 : 2));
    process.exitCode = envelope.ok ? 0 : 1;
  });
}
