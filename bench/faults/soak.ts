import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { rescan, ship } from '@/lib/testing/releases';
import { skillFiles } from '@/lib/testing/skills';
import { sumOf } from '@/lib/util/collections';
import { percentile, report } from '../measure';
import { Rig } from './rig';

const SKILLS = 60;
const STEP_SECONDS = 5;

const version = (number: number, edit: number) =>
  skillFiles(
    `skill_${number}`,
    { read_only: true, description: `Use for edit ${edit}.` },
    number % 3 ? `export default () => ${edit};` : `def run(params):\n    return ${edit}`,
  );

/** More skills than there are runners, a release of new code every few seconds, and figures that must level off. */
export async function soak(minutes: number, seed: number): Promise<void> {
  console.log(`A soak of ${minutes} minutes`);
  const random = xoroshiro128plus(seed);
  const rig = await Rig.start(Object.assign({}, ...Array.from({ length: SKILLS }, (_, number) => version(number, 0))));
  const { server } = rig;
  // Ten skills take nearly all calls, and the rest keep displacing each other's runners.
  await rig.load(() => `skill_${uniformInt(random, 0, uniformInt(random, 0, 199) ? 9 : SKILLS - 1)}`, 60);
  const samples: number[][] = [];
  for (const end = Date.now() + 60_000 * minutes; Date.now() < end; ) {
    const pause = sleep(1000 * STEP_SECONDS);
    const [review] = await rescan(server, version(uniformInt(random, 0, SKILLS - 1), samples.length + 1));
    await ship(server, review?.id ?? '', { percent: samples.length % 2 ? 100 : 30 });
    await server.api('POST', '/route', { query: `edit ${samples.length}` });
    await pause;
    const all = rig.processes();
    samples.push([
      all[0]?.megabytes ?? 0,
      sumOf(all.map(({ megabytes }) => megabytes)),
      all.length,
      readdirSync(`/proc/${server.child.pid}/fd`).length,
    ]);
  }
  await rig.audit();
  report('  releases', samples.length, '');
  const third = Math.ceil(samples.length / 3);
  for (const [column, label] of [
    "server's MB",
    'MB of all processes',
    'processes',
    "server's file handles",
  ].entries()) {
    const [first = 0, middle = 0, last = 0] = [0, 1, 2].map((part) =>
      percentile(
        samples.slice(part * third, (part + 1) * third).map((sample) => sample[column] ?? 0),
        0.5,
      ),
    );
    report(
      `  ${label} by thirds: ${[first, middle, last].map(Math.round).join(', ')}; growth`,
      last / middle,
      '',
      minutes >= 15 ? { atMost: 1.1 } : undefined,
    );
  }
  await rig.stop();
}
