import type { Socket } from 'node:net';
import type { CallTimer } from '@/lib/domain/call/call-timer';
import type { RunResult } from '@/lib/gateway/runtimes/handler-protocol';
import { failedResult } from '@/lib/gateway/runtimes/run-results';
import { parseInTurn } from '@/lib/platform/turns';
import { CHANNEL_FD, type FromRunner, type HandlerFault, LARGE_LINE_CHARS } from './protocol';
import { returnedResult } from './results';

export const GARBLED: HandlerFault = {
  kind: 'crashed',
  message: `The skill wrote to descriptor ${CHANNEL_FD}, which is the runner's.`,
};

/** The id of the call whose large result this line holds or begins. Both runners write these two fields first. */
export function idOfLargeResult(line: string): number | undefined {
  const id = line.length > LARGE_LINE_CHARS && /^\{"type":"done","id":(\d+),/.exec(line)?.[1];
  return id ? Number(id) : undefined;
}

export async function parseLargeResult(caller: string, line: string, printed: string): Promise<RunResult> {
  try {
    const { data, warnings } = (await parseInTurn(caller, line, JSON.parse)) as Extract<FromRunner, { type: 'done' }>;
    return returnedResult(data, warnings, printed);
  } catch {
    return failedResult(GARBLED, true, printed);
  }
}

/** Stops reading from a runner while a result waits for room. The runner is then blocked, so its calls' timers stand still. */
export class ReadPause {
  private resumes: (() => void)[] | null = null;

  constructor(private readonly socket: Socket) {}

  async until(room: Promise<unknown>, timers: CallTimer[]): Promise<void> {
    const resumes = timers.map((timer) => timer.pause());
    this.resumes = resumes;
    this.socket.pause();
    await room;
    this.resumes = null;
    this.socket.resume();
    for (const resume of resumes) resume();
  }

  /** For a call that begins now. */
  include(timer: CallTimer): void {
    this.resumes?.push(timer.pause());
  }
}
