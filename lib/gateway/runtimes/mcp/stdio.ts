import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { type JSONRPCMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { STORED_CHARS } from '@/lib/domain/call/mask';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { unmarkArguments } from '@/lib/util/long-integers';
import { readMessage } from './exact-integers';
import { MAX_MESSAGE_BYTES, messageTooLarge, ReadThrottle, UnreadableAnswer } from './limits';

const MAX_UNSENT_BYTES = 64 * 2 ** 20;
/** What skipping a line of log costs, as a share of reading a message. */
const LOG_LINE_COST = 0.01;

function pause(stream: Readable, ms: number): void {
  if (!ms) return;
  stream.pause();
  setTimeout(() => stream.resume(), ms).unref();
}

/** The SDK's own transport would leave the program, or what `npx` started, running after a `kill -9`. */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /**
   * The end of what the program wrote to stderr, which says why it stopped. It is longer than what is shown, so that a
   * secret at the cut is still whole when it is masked.
   */
  stderrTail = '';
  private child?: ChildProcess;
  private unfinishedLine = '';
  private unfinishedBytes = 0;

  constructor(
    private readonly command: string[],
    private readonly env: NodeJS.ProcessEnv,
    private readonly throttle: ReadThrottle,
    /** Called when the program cannot be used any more. It must close this transport. */
    private readonly onBroken: (error: Error) => void,
    private readonly cwd?: string,
  ) {}

  async start(): Promise<void> {
    const [program = '', ...args] = this.command;
    const child = spawnOwned(program, args, { env: this.env, cwd: this.cwd, stdio: 'pipe' });
    const { stdin, stdout, stderr } = child;
    const stderrThrottle = new ReadThrottle();
    this.child = child;
    stdin?.on('error', () => {});
    stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.stderrTail = (this.stderrTail + text).slice(-STORED_CHARS);
      pause(stderr, stderrThrottle.pauseAfter(0, text.length));
    });
    stdout?.setEncoding('utf8').on('data', (text: string) => pause(stdout, this.read(text)));
    child.once('close', () => this.onclose?.());
    await once(child, 'spawn');
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.child?.stdin;
    if (!stdin) return;
    if (stdin.writableLength > MAX_UNSENT_BYTES)
      return this.onBroken(new UnreadableAnswer('The MCP server has stopped reading its input.'));
    if ('method' in message) this.throttle.noteRequest();
    // The messages of one turn of the event loop leave in one write.
    if (!stdin.writableCorked) {
      stdin.cork();
      setImmediate(() => stdin.uncork());
    }
    stdin.write(unmarkArguments(serializeMessage(message)));
  }

  /** The end of its input asks the program to exit. */
  async endSession(): Promise<void> {
    const { child } = this;
    if (!child || child.exitCode !== null || child.signalCode) return;
    child.stdin?.end();
    await once(child, 'exit');
  }

  async close(): Promise<void> {
    if (!this.child) return;
    killOwned(this.child);
    this.child.stdout?.destroy();
  }

  /** Passes on the messages in a piece of output, and skips every other line. Returns how long to pause. */
  private read(text: string): number {
    const bytes = Buffer.byteLength(text);
    const lines = text.split('\n');
    lines[0] = this.unfinishedLine + lines[0];
    this.unfinishedLine = lines.pop() ?? '';
    this.unfinishedBytes = lines.length ? Buffer.byteLength(this.unfinishedLine) : this.unfinishedBytes + bytes;
    if (this.unfinishedBytes > MAX_MESSAGE_BYTES) {
      this.unfinishedLine = '';
      this.onBroken(messageTooLarge());
      return 0;
    }
    const messages = lines.filter((line) => line.includes('"jsonrpc"'));
    for (const line of messages)
      try {
        this.onmessage?.(readMessage(line));
      } catch (error) {
        this.onerror?.(error as Error);
      }
    return this.throttle.pauseAfter(messages.length + lines.length * LOG_LINE_COST, bytes);
  }
}
