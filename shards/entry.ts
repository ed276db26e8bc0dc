/** The main thread's side of the shards and of the pool. */

import assert from 'node:assert';
import { availableParallelism } from 'node:os';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Remote } from 'comlink';
import type { Piscina } from 'piscina';
import type { Exchange } from '../ipc/calls/exchange.js';
import { Handlers } from '../ipc/calls/handlers.js';
import type { TlsMaterial } from '../ipc/links/peer-tls.js';
import { createSiblingRings } from '../ipc/links/tcp.js';
import { shardOf } from '../ipc/placement.js';
import type { Pool, Task } from '../ipc/pool.js';
import { offer, remoteAt } from '../ipc/remote.js';
import { createRingPair, type RingEnds, RingExchange } from '../ipc/ring/exchange.js';
import { depthOf } from '../ipc/ring/layout.js';
import type { Inspector } from '../storage/inspect/inspector.js';
import type { HostControl, NodeOptions, ShardControl } from './control.js';
import type { ConsumerLag, RingDepths, ShardStatistics } from './messages/statistics.js';

const REQUEST_RING_BYTES = 4 << 20;
const REPLY_RING_BYTES = 1 << 20;
export const RING_BYTES = REQUEST_RING_BYTES + REPLY_RING_BYTES;

const POOL_IDLE_MS = 30_000;
/** Compaction yields the cores to requests. */
const POOL_NICENESS = 10;

export interface ThreadEvents {
  writeLog(line: string): void;
  /** A shard has died. Its partitions cannot be served, so the node must not go on. */
  onFailure(error: Error): void;
}

/** Starts its threads, and even loads its library, on first use. */
class LazyPool implements Pool {
  private piscina: Promise<Piscina> | undefined;

  run<Input, Output>({ name }: Pick<Task<Input, Output>, 'name'>, input: Input): Promise<Output> {
    this.piscina ??= import('piscina').then(({ Piscina }) => {
      const filename = new URL('./pool-worker.js', import.meta.url).href;
      // At least two, so that a login never waits for a compaction.
      const maxThreads = Math.max(2, Math.ceil(availableParallelism() / 4));
      return new Piscina({
        filename,
        minThreads: 0,
        maxThreads,
        idleTimeout: POOL_IDLE_MS,
        execArgv: [],
        niceIncrement: POOL_NICENESS,
      });
    });
    return this.piscina.then((piscina) => piscina.run({ name, input }));
  }

  async close(): Promise<void> {
    await (await this.piscina)?.destroy();
  }
}

/** The worker threads of one node. They load their code from construction on, while the node prepares the rest. */
export class ShardThreads {
  readonly handlers = new Handlers();
  readonly pool = new LazyPool();
  all: readonly Exchange[] = [];
  /** Where shard 0 listens for other nodes. */
  rpcPort = 0;
  private readonly threads: readonly { worker: Worker; control: Remote<ShardControl> }[];
  private arenas: readonly Buffer[] = [];
  private readonly rings: RingEnds[] = [];
  private isClosing = false;

  constructor(count: number, events: ThreadEvents) {
    this.threads = Array.from({ length: count }, (_, index) => this.spawn(index, events));
  }

  of(group: number): Exchange {
    return this.all[shardOf(group, this.all.length)] as Exchange;
  }

  arena(shard: number): Buffer {
    const arena = this.arenas[shard];
    assert(arena !== undefined, `shard ${shard} has not started`);
    return arena;
  }

  /** Resolves once every shard has recovered its logs. `handlers` must be complete by the call. */
  async start(options: NodeOptions): Promise<void> {
    const siblingRings = createSiblingRings(this.threads.length);
    const ioCounter = new SharedArrayBuffer(4);
    const starts = this.threads.map(({ control }, index) => {
      const [ours, gatewayRings] = createRingPair(REQUEST_RING_BYTES, REPLY_RING_BYTES);
      this.rings.push(ours);
      this.all = [...this.all, new RingExchange(ours, this.handlers)];
      return control.start({ ...options, index, gatewayRings, siblings: siblingRings[index] ?? [], ioCounter });
    });
    const started = await Promise.all(starts);
    this.arenas = started.map(({ arena }) => Buffer.from(arena));
    this.rpcPort = started[0]?.rpcPort ?? 0;
    await this.threads[0]?.control.retireOlderGenerations();
  }

  async renewTls(material: TlsMaterial): Promise<void> {
    await Promise.all(this.threads.map(({ control }) => control.renewTls(material)));
  }

  statistics(): Promise<(ShardStatistics & RingDepths)[]> {
    const gathering = this.threads.map(async ({ control }, index) => {
      const { outgoing, incoming } = this.rings[index] as RingEnds;
      const requestRingBytes = depthOf(outgoing) + (this.all[index]?.backlogBytes ?? 0);
      return { requestRingBytes, replyRingBytes: depthOf(incoming), ...(await control.statistics()) };
    });
    return Promise.all(gathering);
  }

  async consumerLag(): Promise<ConsumerLag[]> {
    return (await Promise.all(this.threads.map(({ control }) => control.consumerLag()))).flat();
  }

  /** Hands leadership to other nodes, while requests are still served. */
  async retire(): Promise<void> {
    await Promise.all(this.threads.map(({ control }) => control.retire()));
  }

  async stop(): Promise<void> {
    await Promise.all(this.threads.map(({ control }) => control.stop()));
  }

  /** Ends the threads, whether or not they have stopped: to the data, that is no worse than a crash. */
  async close(): Promise<void> {
    this.isClosing = true;
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
    await this.pool.close();
  }

  private spawn(index: number, events: ThreadEvents): { worker: Worker; control: Remote<ShardControl> } {
    const [control, host] = [new MessageChannel(), new MessageChannel()];
    const worker = new Worker(new URL('./worker.js', import.meta.url), {
      name: `shard ${index}`,
      workerData: { controlPort: control.port2, hostPort: host.port2 },
      transferList: [control.port2, host.port2],
    });
    const fail = (error: Error): void => {
      if (!this.isClosing) events.onFailure(error);
    };
    worker.on('error', fail);
    worker.on('exit', (code) => fail(new Error(`Shard ${index} exited with code ${code}`)));
    const offered: HostControl = {
      writeLog: events.writeLog,
      runTask: (name, input) => this.pool.run({ name }, input),
    };
    offer(offered, host.port1);
    return { worker, control: remoteAt<ShardControl>(control.port1) };
  }
}

/** Reads a stopped node's files, on this thread. */
export async function openInspector(directory: string, directoryId: string): Promise<Inspector> {
  return (await import('../storage/inspect/inspector.js')).Inspector.of(directory, directoryId);
}
