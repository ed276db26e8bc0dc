// Runs `millrace start` as a real process, on free ports and in a temporary directory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const BIN = fileURLToPath(new URL('../../bin/millrace.cjs', import.meta.url));

const open = new Set();
process.on('exit', () => {
  for (const broker of open) broker.discard();
});

/** `{ rpcPort: 1, set: { a: 2 }, restore: true }` gives `--rpc-port 1 --set a=2 --restore`. */
export function toArguments(flags) {
  return Object.entries(flags).flatMap(([name, value]) => {
    const option = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    if (name === 'set') return Object.entries(value).flatMap(([key, given]) => [option, `${key}=${given}`]);
    if (value === undefined || value === false) return [];
    return value === true ? [option] : [option, String(value)];
  });
}

export class BrokerProcess {
  /** Every log line of every run, parsed. */
  logs = [];
  /** Of the latest run. */
  stderr = '';
  #listeners = new Set();
  #ownDirectory;

  /** `flags` are those of `millrace start` in camelCase, plus `env`, `nodeArguments`, `program` and `openFiles`. */
  constructor({ env = {}, nodeArguments = [], program = BIN, openFiles, ...flags } = {}) {
    this.#ownDirectory = flags.dataDir === undefined ? mkdtempSync(join(tmpdir(), 'millrace-test-')) : null;
    this.flags = {
      port: 0,
      adminPort: 0,
      rpcPort: 0,
      shards: 1,
      memory: '256MiB',
      dataDir: this.#ownDirectory,
      ...flags,
    };
    this.dataDir = this.flags.dataDir;
    this.env = env;
    this.nodeArguments = nodeArguments;
    this.program = program;
    this.launcher = openFiles === undefined ? [] : ['sh', '-c', `ulimit -n ${openFiles} && exec "$@"`, 'sh'];
    open.add(this);
  }

  get pid() {
    return this.child.pid;
  }

  get isRunning() {
    return this.child !== undefined && this.child.exitCode === null && this.child.signalCode === null;
  }

  /**
   * Resolves when the broker is ready, and sets `bootstrap`, `port`, `adminPort`, `adminUrl` and `rpcPort`. Rejects with
   * its error output if it exits first. Later starts keep the Kafka port, so that clients find the broker again.
   */
  async start(changedFlags = {}) {
    Object.assign(this.flags, changedFlags);
    // tap's loaders would only slow the broker down.
    const env = { ...process.env, NODE_OPTIONS: '', ...this.env };
    const command = [...this.nodeArguments, this.program, 'start', ...toArguments(this.flags)];
    const [file, ...rest] = [...this.launcher, process.execPath, ...command];
    this.child = spawn(file, rest, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    this.exited = once(this.child, 'close').then(([code, signal]) => ({ code, signal }));
    this.stderr = '';
    this.child.stderr.on('data', (text) => {
      this.stderr += text;
      if (this.isReady) process.stderr.write(text);
    });
    createInterface({ input: this.child.stdout }).on('line', (line) => this.#onLine(line));

    this.isReady = false;
    const { bootstrap, port, adminPort, adminUrl, rpcPort } = await this.nextLog(({ msg }) =>
      msg?.startsWith('Ready on'),
    );
    Object.assign(this, {
      bootstrap,
      port,
      adminPort,
      rpcPort,
      adminUrl,
      isReady: true,
    });
    this.flags.port = port;
    return this;
  }

  /** The next log line that `matches`. Rejects if the process exits first. */
  nextLog(matches) {
    return new Promise((resolve, reject) => {
      const listener = (entry) => {
        if (!matches(entry)) return;
        this.#listeners.delete(listener);
        resolve(entry);
      };
      this.#listeners.add(listener);
      this.exited.then(({ code, signal }) =>
        reject(new Error(`The broker exited (${code ?? signal}): ${this.stderr}`)),
      );
    });
  }

  /** A clean stop. Resolves to `{ code, signal }`. */
  stop(signal = 'SIGTERM') {
    this.child.kill(signal);
    return this.exited;
  }

  kill() {
    return this.stop('SIGKILL');
  }

  /** Stops cleanly unless it has been stopped or killed already, then starts on the same data. */
  async restart(changedFlags = {}) {
    await this.stop();
    return this.start(changedFlags);
  }

  /** Kills the process and removes its temporary directory. */
  async close() {
    if (this.child !== undefined) await this.kill();
    this.discard();
  }

  discard() {
    open.delete(this);
    this.child?.kill('SIGKILL');
    if (this.#ownDirectory !== null) rmSync(this.#ownDirectory, { recursive: true, force: true, maxRetries: 3 });
  }

  #onLine(line) {
    // A kill can cut the last line short.
    const entry = line.startsWith('{') && line.endsWith('}') ? JSON.parse(line) : { msg: line };
    this.logs.push(entry);
    if (process.env.BROKER_LOGS) console.error(line);
    for (const listener of this.#listeners) listener(entry);
  }
}

/** A ready broker that goes away with the tap test `t`. Set BROKER_LOGS=1 to see its log. */
export function spawnBroker(t, flags = {}) {
  const broker = new BrokerProcess(flags);
  t.teardown(() => broker.close());
  return broker.start();
}
