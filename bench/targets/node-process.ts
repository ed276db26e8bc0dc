import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { OperatorError } from '../../ipc/errors.js';

export interface Command {
  readonly argv: readonly [string, ...string[]];
  readonly env?: Readonly<Record<string, string>>;
}

const LOG_TAIL_CHARACTERS = 1500;

/** One broker process, which can be killed and started again on the same data. */
export class NodeProcess {
  private child: ChildProcess | null = null;
  private killed = false;

  constructor(
    private readonly command: Command,
    private readonly logFile: string,
    private readonly openFilesLimit?: number,
  ) {}

  get pid(): number | undefined {
    return this.hasExited ? undefined : this.child?.pid;
  }

  private get hasExited(): boolean {
    return this.child === null || this.child.exitCode !== null || this.child.signalCode !== null;
  }

  start(): void {
    const { argv, env } = this.command;
    const limit = this.openFilesLimit;
    const [file, ...rest] = limit === undefined ? argv : ['sh', '-c', `ulimit -n ${limit} && exec "$@"`, 'sh', ...argv];
    const log = openSync(this.logFile, 'a');
    this.child = spawn(file, rest, { env: { ...process.env, ...env }, stdio: ['ignore', log, log] });
    this.killed = false;
    closeSync(log);
  }

  /** Throws, with the end of its log, if the process ended without being told to. */
  checkAlive(): void {
    if (this.killed || !this.hasExited) return;
    const tail = readFileSync(this.logFile, 'utf8').slice(-LOG_TAIL_CHARACTERS);
    throw new OperatorError(`a broker stopped by itself; its log ends with:\n${tail}`);
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.child?.kill(signal);
  }

  /** Sends SIGKILL before it returns, and resolves once the process is gone. */
  async kill(): Promise<void> {
    if (this.child === null || this.hasExited) return;
    this.killed = true;
    this.child.kill('SIGKILL');
    await once(this.child, 'exit');
  }
}
