/**
 * The caller's side of an embedded broker. The node itself runs in a worker, out of reach of a test runner's sandbox
 * and fake timers, so this side uses no timer and imports none of the broker's code.
 */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Remote } from 'comlink';
import { throwUncaught } from '../../ipc/errors.js';
import { remoteAt } from '../../ipc/remote.js';
import type { Endpoints } from '../node/node.js';
import type * as Api from './api.js';
import type { NodeControl } from './node-worker.js';

/** Temporary directories that a process leaves behind if it exits without `close`. */
const temporary = new Set<string>();

function removeTemporary(...paths: string[]): void {
  for (const path of paths) {
    rmSync(path, { recursive: true, force: true, maxRetries: 3 });
    temporary.delete(path);
  }
  if (temporary.size === 0) process.off('exit', removeAllTemporary);
}

function removeAllTemporary(): void {
  removeTemporary(...temporary);
}

function createTemporary(): string {
  const path = mkdtempSync(join(tmpdir(), 'millrace-'));
  if (temporary.add(path).size === 1) process.on('exit', removeAllTemporary);
  return path;
}

/** One run of a node. A fatal error in its thread is thrown in the caller's process. */
class NodeThread {
  private readonly worker: Worker;
  private readonly control: Remote<NodeControl>;
  private readonly exited: Promise<void>;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    // Loaders and hooks that the test runner was started with are none of the broker's business.
    const options = {
      execArgv: [],
      env: { ...process.env, NODE_OPTIONS: '' },
      workerData: port2,
      transferList: [port2],
    };
    this.worker = new Worker(new URL('./node-worker.js', import.meta.url), options);
    this.worker.on('error', throwUncaught);
    this.control = remoteAt<NodeControl>(port1);
    this.exited = new Promise((resolve) => this.worker.once('exit', () => resolve()));
  }

  call<T>(action: (control: Remote<NodeControl>) => Promise<T>): Promise<T> {
    return Promise.race([
      action(this.control),
      this.exited.then(() => Promise.reject(new Error('The broker has stopped.'))),
    ]);
  }

  async end(cleanly: boolean): Promise<void> {
    if (cleanly) await Promise.race([this.control.stop(), this.exited]);
    await this.worker.terminate();
  }
}

export class EmbeddedBroker implements Api.Broker {
  bootstrap = '';
  port = 0;
  adminUrl = '';
  rpcPort = 0;
  nodeId = 0;
  readonly dataDir: string;
  private readonly isTemporary: boolean;
  private options: Api.BrokerOptions;
  private thread: NodeThread | null = null;
  private ending: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(options: Api.BrokerOptions) {
    this.isTemporary = options.dataDir === undefined;
    this.dataDir = options.dataDir === undefined ? createTemporary() : resolve(options.dataDir);
    this.options = { ...options, dataDir: this.dataDir };
  }

  async createTopics(topics: readonly (string | Api.TopicOptions)[]): Promise<void> {
    await this.running.call((control) => control.createTopics(topics));
  }

  /** Resolves once this node is linked to `count` nodes, itself included. */
  async awaitNodes(count: number): Promise<void> {
    await this.running.call((control) => control.awaitNodes(count));
  }

  stop(): Promise<void> {
    return this.end(true);
  }

  kill(): Promise<void> {
    return this.end(false);
  }

  async restart(): Promise<void> {
    await this.stop();
    if (this.isClosed) throw new Error('The broker is closed.');
    if (this.thread !== null) throw new Error('The broker is restarting already.');
    const thread = new NodeThread();
    this.thread = thread;
    try {
      this.adopt(await thread.call((control) => control.start(this.options, this.isTemporary)));
    } catch (error) {
      if (this.thread === thread) await this.stop();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    // Data that is about to be removed needs no clean stop.
    await this.end(!this.isTemporary);
    if (this.isTemporary) removeTemporary(this.dataDir);
  }

  private get running(): NodeThread {
    if (this.thread === null) throw new Error('The broker is not running.');
    return this.thread;
  }

  private adopt({ bootstrap, port, adminPort, adminUrl, rpcPort, nodeId }: Endpoints): void {
    Object.assign(this, { bootstrap, port, adminUrl, rpcPort, nodeId });
    // A fixed RPC port also fixes those of further shards, which were free ones and need not follow it.
    this.options = { ...this.options, port, adminPort, ...((this.options.shards ?? 1) === 1 && { rpcPort }) };
  }

  private async end(cleanly: boolean): Promise<void> {
    this.ending = Promise.all([this.ending, this.thread?.end(cleanly)]);
    this.thread = null;
    await this.ending;
  }
}

export const startBroker: typeof Api.startBroker = async ({ topics = [], ...options } = {}) => {
  const broker = new EmbeddedBroker(options);
  try {
    await broker.restart();
    await broker.createTopics(topics);
    return broker;
  } catch (error) {
    await broker.close();
    throw error;
  }
};
