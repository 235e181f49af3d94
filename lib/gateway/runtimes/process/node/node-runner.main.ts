// The process that runs one version of a JavaScript or TypeScript skill.
import { writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { Writable } from 'node:stream';
import { CHANNEL_FD, Channel, type FromRunner, type LoadMessage, type ToRunner } from '../protocol';
import { currentCall, deliverAnswer, RunningCall } from './call';
import { faultOf, loadFaultOf } from './faults';
import { type Hooks, loadHooks, runHooks } from './handler';
import { writeToPool } from './write';

const calls = new Map<number, RunningCall>();
let setup: LoadMessage;
let hooks: Hooks;

const socket = new Socket({ fd: CHANNEL_FD }).on('close', () => process.exit());
const channel = new Channel(socket, {
  onLines(lines) {
    for (const line of lines) receive(JSON.parse(line));
  },
  write: writeToPool,
});
// Results that are ready must not be lost to another call's `process.exit`.
process.on('exit', () => channel.flush());

function report(message: FromRunner): void {
  channel.send(JSON.stringify(message));
}

function receive(message: ToRunner): void {
  switch (message.type) {
    case 'load':
      void load(message);
      break;
    case 'call':
      start(new RunningCall(message, channel, setup));
      break;
    case 'abort':
      calls.get(message.id)?.abort(message.cause);
      break;
    case 'answer':
      deliverAnswer(message.ask, message.result, message.shared);
      break;
  }
}

async function load(message: LoadMessage): Promise<void> {
  setup = message;
  try {
    hooks = await loadHooks(setup.file);
    report({ type: 'ready' });
  } catch (error) {
    report({ type: 'broken', fault: loadFaultOf(error, setup) });
  }
}

/** Calls that began together would all build their results before the first is sent, so each gets its own turn. */
function start(call: RunningCall): void {
  calls.set(call.message.id, call);
  if (calls.size === 1) void serve(call);
  else setImmediate(serve, call);
}

async function serve(call: RunningCall): Promise<void> {
  channel.send(await currentCall.run(call, runHooks, hooks, call, setup));
  calls.delete(call.message.id);
}

/** Replaces stdout or stderr, and gives what is written to the call that wrote it. */
function printingStream(fd: number): Writable {
  const stream = new Writable();
  // Replacing `write` itself leaves no buffer, which a loop that never yields would fill.
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
    const text = typeof chunk === 'string' ? chunk : Buffer.from(chunk).toString();
    const call = currentCall.getStore();
    if (call) call.print(text);
    else writeSync(fd, text);
    const done = rest.at(-1);
    if (typeof done === 'function') done(null);
    return true;
  };
  return Object.assign(stream, { fd });
}

Object.defineProperty(process, 'stdout', { value: printingStream(1) });
Object.defineProperty(process, 'stderr', { value: printingStream(2) });

// Unhandled rejections arrive here too. The other calls may still end well, so the pool decides when to stop.
process.on('uncaughtException', (error) => {
  const fault = faultOf('crashed', error, setup);
  const message = `The handler left an error unhandled: ${fault.message}`;
  report({ type: 'broken', id: currentCall.getStore()?.message.id, fault: { ...fault, message } });
});
