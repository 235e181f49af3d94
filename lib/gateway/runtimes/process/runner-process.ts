// What can be seen of a runner from outside its channel: how it ends, and what it writes to stdout and stderr.
import type { ChildProcess } from 'node:child_process';
import { signalInExitCode } from '@/lib/platform/sandbox';
import { LIMITS } from './protocol';

/** How long a handler has to act on `ctx.signal`, or a dead process's pipes to empty. */
export const GRACE_MS = 250;
const FLOOD_PAUSE_MS = 5;

/** `how` is the end of a sentence about the process. */
export function onEnded(child: ChildProcess, isSandboxed: boolean, ended: (how: string) => void): void {
  child.on('error', (error) => ended(`could not start: ${error.message}`));
  child.once('exit', (code, ownSignal) => {
    const signal = ownSignal ?? (isSandboxed && signalInExitCode(code));
    const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
    // Its last output is still in the pipes. A daemon that it started may hold them open, so the wait is limited.
    const timer = setTimeout(ended, GRACE_MS, how);
    child.once('close', () => {
      clearTimeout(timer);
      setImmediate(ended, how);
    });
  });
}

/** `inFlood` marks the tail of a flood, which may arrive after its call has ended. */
export function onOutput(child: ChildProcess, printed: (text: string, inFlood: boolean) => void): void {
  let floodedAt = -Infinity;
  for (const stream of [child.stdout, child.stderr])
    stream?.setEncoding('utf8').on('data', (text: string) => {
      printed(text, performance.now() - floodedAt < GRACE_MS);
      if (text.length <= LIMITS.printed_chars) return;
      // Reading a flood at full speed would take the server's time from every other skill.
      floodedAt = performance.now();
      stream.pause();
      setTimeout(() => stream.resume(), FLOOD_PAUSE_MS);
    });
}
