import { Handlers } from '#ipc/calls/handlers.js';
import { sleep } from '#ipc/clock.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { FORMAT_VERSION } from '#ipc/codec/compile.js';
import { Mesh } from '#ipc/links/mesh.js';
import { shardOf } from '#ipc/placement.js';
import { inlinePool } from '#ipc/pool.js';
import { addressOf } from '#shards/controller/membership/messages.js';
import { AREAS, startShard } from '#shards/runtime/start.js';
import { whenReady } from '#src/node/readiness.js';
import { RESTORE_ADVICE } from '#storage/journal/reader.js';
import { TINY_SIZES } from '#storage/sizes.js';
import { SimulatedDisk } from '../support/disk.js';
import { ProcessClock } from '../support/process-clock.js';
import { exchangeWithGateway, SimulatedGateway } from './gateway.js';

const RPC_PORT = 33145;
const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];

export function rpcAddressOf(id) {
  return { host: `node${id}`, port: RPC_PORT };
}

/** One machine of a simulated cluster: its disk, and the process that runs on it now, if any. */
export class SimulatedNode {
  /** 'down', 'starting', 'recovered', 'ready' or 'stopping'. */
  state = 'down';
  /** The real `RunningShard`s, once they have all recovered. */
  shards = [];
  /** `{ level, message }` for every line above debug, of every run. */
  logs = [];
  /** What stopped the last run, if it matched `toleratedFailure`. Any other failure fails the simulation. */
  failure = null;
  toleratedFailure = null;
  /** A file was damaged on purpose. If the node then refuses to start, it gets an empty disk, as its message advises. */
  hasDamage = false;
  formatVersion = FORMAT_VERSION;
  generation = 0;
  #machine = null;
  #gateway = null;
  #isServing = false;

  constructor(cluster, { id, shardCount, seeds, rack = null }) {
    Object.assign(this, { cluster, id, shardCount, seeds, rack, host: rpcAddressOf(id).host });
    this.wipe();
  }

  get isReady() {
    return this.state === 'ready';
  }

  /** What the Kafka handlers get: `view`, `shards` and so on. */
  get broker() {
    return this.#gateway.broker;
  }

  replica(group) {
    return this.shards[shardOf(group, this.shards.length)]?.replica(group);
  }

  /** Gives a node that is down an empty disk. */
  wipe() {
    const { random, clock } = this.cluster;
    this.directoryId = Buffer.from(Array.from({ length: 16 }, () => random.below(256))).toString('base64url');
    this.disk = new SimulatedDisk({ clock, seed: random.below(2 ** 31) });
  }

  /** Begins to start. The node is ready some simulated time later. */
  start() {
    const { cluster } = this;
    cluster.trace(`node ${this.id} starts with ${this.shardCount} shards`);
    this.state = 'starting';
    this.clock = new ProcessClock(cluster.clock);
    this.disk.withClock(this.clock);
    this.#machine = cluster.network.boot(this.host);
    this.generation++;
    this.#boot(this.clock).catch(this.#failWith(this.clock));
  }

  /** As by kill -9. */
  kill() {
    this.#end('is killed', () => this.disk.crash(), false);
  }

  /** Unflushed writes are dropped or torn, and peers hear nothing. */
  losePower() {
    this.#end('loses power', () => this.disk.powerLoss(), true);
  }

  /** As by SIGTERM. Resolves once the process has gone. */
  async stop() {
    const { shards, clock } = this;
    this.state = 'stopping';
    await Promise.all(shards.map((shard) => shard.retire()));
    if (!clock.alive) return;
    this.#closeConnections();
    await Promise.all(shards.map((shard) => shard.stop()));
    if (clock.alive) this.#end('has stopped', () => this.disk.crash(), false);
  }

  /** For `SimulatedClient`. The result abandons the request. */
  serve(api, version, requestBytes, respond) {
    if (!this.#isServing) {
      respond(null);
      return null;
    }
    let abandon = null;
    this.clock.soon(() => {
      if (this.#isServing) abandon = this.#gateway.serve(api, version, requestBytes, respond);
    });
    const { clock } = this;
    return () => clock.soon(() => abandon?.());
  }

  #closeConnections() {
    this.#isServing = false;
    this.#gateway?.closeConnections();
  }

  #end(how, nextDisk, silently) {
    if (this.state === 'down') return;
    this.cluster.trace(`node ${this.id} ${how}`);
    this.state = 'down';
    this.clock.stop();
    this.#machine.kill({ silently });
    this.#closeConnections();
    this.disk = nextDisk();
    this.shards = [];
  }

  #rebuild() {
    this.kill();
    this.wipe();
    this.start();
  }

  #failWith(clock) {
    return (error) =>
      clock.soon(() => {
        if (this.hasDamage && error.message.includes(RESTORE_ADVICE)) return this.#rebuild();
        if (!this.toleratedFailure?.test(error.message)) throw error;
        this.failure = error;
        this.kill();
      });
  }

  async #boot(clock) {
    const { id: nodeId, cluster, shardCount, host, directoryId, rack, formatVersion } = this;
    const { settings, areas, invariants } = cluster;
    const rpc = { rpcHost: host, rpcPort: RPC_PORT };
    const profile = { id: nodeId, directoryId, host, port: 9092, ...rpc, shardCount, rack, formatVersion };
    const arena = (shard) => this.shards[shard].store.arena;
    const logger = this.#logger('gateway');
    this.#gateway = new SimulatedGateway({
      nodeId,
      settings,
      clock,
      logger,
      machine: this.#machine,
      shardCount,
      arena,
    });
    const starts = Array.from({ length: shardCount }, async (_, index) => {
      const environment = this.#environment(profile, index, clock);
      await environment.peers.listen();
      return startShard(environment, [...AREAS, ...areas, invariants.install]);
    });
    const shards = await Promise.all(starts);
    await shards[0].store.retireOlderGenerations();
    if (!clock.alive) return;
    this.shards = shards;
    this.state = 'recovered';
    await whenReady(this.broker.view, profile, (delayMs) => sleep(clock, delayMs));
    if (!clock.alive || this.state !== 'recovered') return;
    this.state = 'ready';
    this.#isServing = true;
    cluster.trace(`node ${nodeId} is ready`);
  }

  #environment(profile, index, clock) {
    const { id: nodeId, cluster, shardCount } = this;
    const common = { nodeId, clock, random: cluster.random.fork(), logger: this.#logger(`shard ${index}`) };
    const network = this.#machine.shard(index, clock);
    const [handlers, peerHandlers] = [new Handlers(), new Handlers()];
    const place = { shard: index, shardCount, address: addressOf(profile), readsFormat: this.formatVersion };
    return {
      ...common,
      index,
      count: shardCount,
      profile,
      generation: this.generation,
      seeds: this.seeds,
      settings: cluster.settings,
      disk: this.disk,
      sizes: TINY_SIZES,
      pool: inlinePool,
      view: new ClusterView(nodeId, cluster.settings),
      gateway: exchangeWithGateway(network, handlers),
      handlers,
      peers: new Mesh({ ...common, ...place, network, handlers: peerHandlers }),
      peerHandlers,
      fail: this.#failWith(clock),
      ...cluster.environment(this, index),
    };
  }

  #logger(thread) {
    const write = (level) => (first, second) => {
      if (level === 'trace' || level === 'debug') return;
      const message = typeof first === 'string' ? first : `${second} ${first.err?.stack ?? JSON.stringify(first)}`;
      this.logs.push({ level, message });
      this.cluster.trace(`node ${this.id} ${thread} ${level}: ${message}`);
    };
    const logger = { ...Object.fromEntries(LEVELS.map((level) => [level, write(level)])), child: () => logger };
    return logger;
  }
}
