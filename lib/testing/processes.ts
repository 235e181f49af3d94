import { execFileSync } from 'node:child_process';

export interface Process {
  pid: number;
  parent: number;
  megabytes: number;
  command: string;
}

/** Every living process of the machine. */
export function processes(): Process[] {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss=,stat=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , , state]) => !state?.startsWith('Z'))
    .map(([pid, parent, kilobytes, , ...args]) => ({
      pid: Number(pid),
      parent: Number(parent),
      megabytes: Number(kilobytes) / 1024,
      command: args.join(' '),
    }));
}

/** A process, then all its descendants. */
export function treeOf(root: number | undefined, all = processes()): Process[] {
  return [
    ...all.filter(({ pid }) => pid === root),
    ...all.filter(({ parent }) => parent === root).flatMap(({ pid }) => treeOf(pid, all)),
  ];
}
