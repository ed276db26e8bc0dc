/** The entry point of a shard's thread: builds the real environment and runs the shard in it. */

import assert from 'node:assert';
import { type MessagePort, workerData } from 'node:worker_threads';
import { pino } from 'pino';
import { Handlers } from '../ipc/calls/handlers.js';
import { systemClock } from '../ipc/clock.js';
import { ClusterView } from '../ipc/cluster/view.js';
import { openFileBudget } from '../ipc/descriptor-budgets.js';
import { OperatorError, throwUncaught } from '../ipc/errors.js';
import { backgroundThreads } from '../ipc/file-threads.js';
import { Mesh } from '../ipc/links/mesh.js';
import type { PeerTls } from '../ipc/links/peer-tls.js';
import { TcpNetwork } from '../ipc/links/tcp.js';
import type { Pool, Task } from '../ipc/pool.js';
import { offer, remoteAt } from '../ipc/remote.js';
import { RingExchange } from '../ipc/ring/exchange.js';
import { FileDisk } from '../storage/disk/file-disk.js';
import { Throttle } from '../storage/disk/throttle.js';
import { StoreError } from '../storage/objects/object-store.js';
import { openObjectStore } from '../storage/objects/open.js';
import { sizesFor } from '../storage/sizes.js';
import type { HostControl, ShardControl, ShardOptions } from './control.js';
import type { RunningShard } from './runtime/running-shard.js';
import type { Environment } from './runtime/shard.js';
import { startShard } from './runtime/start.js';
import { gatherStatistics } from './runtime/statistics.js';

const { controlPort, hostPort } = workerData as Record<'controlPort' | 'hostPort', MessagePort>;
const host = remoteAt<HostControl>(hostPort);

let running: RunningShard | undefined;
let tls: PeerTls | undefined;

const pool: Pool = {
  run: <Input, Output>({ name }: Task<Input, Output>, input: Input) => host.runTask(name, input) as Promise<Output>,
};

/** Without --tiered-storage, no store's code is even loaded. */
async function openTiering(
  { tiering, ioCounter }: ShardOptions,
  backgroundLimit: number,
): Promise<Environment['tiering']> {
  if (tiering === null) return undefined;
  const store = await openObjectStore(tiering.location, new Throttle(ioCounter, backgroundLimit)).catch((error) => {
    throw error instanceof StoreError ? new OperatorError(error.message) : error;
  });
  return { store, restore: tiering.restore };
}

async function createEnvironment(options: ShardOptions): Promise<Environment> {
  const { profile, index, settings, logLevel } = options;
  const { id: nodeId, shardCount: count } = profile;
  const logger = pino(
    { level: logLevel, base: { node: nodeId, shard: index } },
    { write: (line: string) => void host.writeLog(line) },
  );
  const common = { nodeId, clock: systemClock, random: Math.random, logger };
  const [handlers, peerHandlers] = [new Handlers(), new Handlers()];
  if (options.tls !== null) tls = new (await import('../ipc/links/peer-tls.js')).PeerTls(options.tls);
  const peers = new Mesh({
    ...common,
    shard: index,
    shardCount: count,
    address: options.rpc,
    network: new TcpNetwork({ siblings: options.siblings, tls }),
    secret: options.clusterSecret,
    handlers: peerHandlers,
  });
  await peers.listen();

  const backgroundLimit = backgroundThreads(count);
  return {
    ...common,
    index,
    count,
    // A free port is known only to the shard that took it, and only shard 0 speaks for the node.
    profile: index === 0 ? { ...profile, rpcPort: peers.port } : profile,
    generation: options.generation,
    seeds: options.seeds,
    settings,
    disk: new FileDisk({
      directory: options.dataDirectory,
      ioCounter: options.ioCounter,
      backgroundLimit,
      maxOpenFiles: Math.ceil(openFileBudget() / count),
    }),
    sizes: sizesFor(options.memoryBytes, backgroundLimit),
    view: new ClusterView(profile.id, settings),
    gateway: new RingExchange(options.gatewayRings, handlers),
    handlers,
    peers,
    peerHandlers,
    pool,
    tiering: await openTiering(options, backgroundLimit),
    fail: throwUncaught,
  };
}

function shard(): RunningShard {
  assert(running !== undefined, 'the shard has not started');
  return running;
}

const control: ShardControl = {
  async start(options) {
    running = await startShard(await createEnvironment(options));
    return { arena: running.store.arena.buffer, rpcPort: running.peers.port };
  },
  retireOlderGenerations: () => shard().store.retireOlderGenerations(),
  renewTls: (material) => tls?.reload(material),
  statistics() {
    const { active, idle } = performance.eventLoopUtilization();
    return gatherStatistics(shard(), { activeMs: active, idleMs: idle });
  },
  consumerLag: () => shard().reporters.consumerLag(),
  retire: () => shard().retire(),
  stop: () => shard().stop(),
};

offer(control, controlPort);
