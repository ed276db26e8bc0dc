/** Each fault is an async function of the cluster that undoes itself before it ends. Several may overlap. */
import { sleep } from '#ipc/clock.js';
import { AlterPartitionReassignments } from '#ipc/kafka/apis/alter-partition-reassignments.js';
import { ElectLeaders } from '#ipc/kafka/apis/elect-leaders.js';
import { UnregisterBroker } from '#ipc/kafka/apis/unregister-broker.js';
import { GroupKind } from '#shards/replica/service.js';
import { mangleRaftMessages } from './mangle.js';

const MOST_SHARDS = 3;

/** From a blink to several seconds, so that some faults end before an election would, and some well after. */
function linger({ clock, random }) {
  return sleep(clock, 4000 ** random());
}

export function shuffled(items, random) {
  return items
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
}

function pickNode({ nodes, random }) {
  return random.pick(nodes.filter((node) => node.state !== 'down'));
}

function allReplicas({ nodes }) {
  return nodes.flatMap(({ shards }) => shards.flatMap(({ groups }) => [...groups.replicas.values()]));
}

async function bringBack(cluster, node) {
  await linger(cluster);
  if (node.state !== 'down') return;
  if (cluster.random.chance(0.2)) node.shardCount = 1 + cluster.random.below(MOST_SHARDS);
  node.start();
}

async function takeDown(cluster, node, how) {
  if (node === undefined || node.state === 'down') return;
  node[how]();
  await bringBack(cluster, node);
}

async function cutOff(cluster, side, others, bothWays) {
  const pairs = side.flatMap((from) => others.map((to) => [from.host, to.host]));
  if (bothWays) pairs.push(...pairs.map((pair) => pair.toReversed()));
  cluster.trace(`cut ${pairs.map((pair) => pair.join('>')).join(' ')}`);
  for (const pair of pairs) cluster.network.cut(...pair);
  await linger(cluster);
  cluster.heal();
}

/** Strikes at a node just after one of its replicas has done something that it must not forget. */
async function ambush(cluster, event, strike) {
  let victim;
  const spring = (replica) => {
    if (!cluster.random.chance(0.5)) return;
    cluster.off(event, spring);
    victim = sleep(cluster.clock, cluster.random.pick([0, 0.2, 1, 3])).then(() =>
      strike(cluster.nodes[replica.raft.self.node]),
    );
  };
  cluster.on(event, spring);
  await sleep(cluster.clock, 2000);
  cluster.off(event, spring);
  await victim;
}

/** A run may destroy one copy, and only while every group can spare a voter. */
function spendCopy(cluster, node) {
  const isSpare = ({ raft }) => raft.membership.voters.length >= 3 && raft.pendingMemberships.length === 0;
  const isHealthy = cluster.nodes.every(({ isReady }) => isReady) && allReplicas(cluster).every(isSpare);
  if (cluster.hasLostCopy || !isHealthy || node.isDismissed) return false;
  cluster.hasLostCopy = true;
  return true;
}

function breakLinksOf(cluster, node) {
  cluster.trace(`the connections of node ${node.id} break`);
  cluster.network.break((stream) => stream.host === node.host);
}

/** Leaves a disk only its reserve while `during` runs. */
async function whileFull(cluster, { id, disk }, during) {
  if (Object.hasOwn(disk, 'space')) return;
  cluster.trace(`the disk of node ${id} is full`);
  disk.space = async () => ({ totalBytes: 2 ** 30, freeBytes: 2 ** 17 });
  await during();
  delete disk.space;
  cluster.trace(`the disk of node ${id} has room`);
}

export const FAULTS = {
  kill: (cluster) => takeDown(cluster, pickNode(cluster), 'kill'),
  powerLoss: (cluster) => takeDown(cluster, pickNode(cluster), 'losePower'),
  blackout: (cluster) => Promise.all(cluster.nodes.map((node) => takeDown(cluster, node, 'losePower'))),

  async restart(cluster) {
    const node = pickNode(cluster);
    if (!node?.isReady) return;
    // It never ends if another fault kills the node meanwhile.
    void node.stop();
    while (node.state === 'stopping') await sleep(cluster.clock, 20);
    await bringBack(cluster, node);
  },

  async pause(cluster) {
    const { id, clock } = pickNode(cluster) ?? {};
    if (clock === undefined) return;
    cluster.trace(`node ${id} is paused`);
    clock.pause();
    await linger(cluster);
    cluster.trace(`node ${id} resumes`);
    clock.resume();
  },

  partition(cluster) {
    const nodes = shuffled(cluster.nodes, cluster.random);
    const size = 1 + cluster.random.below(nodes.length - 1);
    return cutOff(cluster, nodes.slice(0, size), nodes.slice(size), cluster.random.chance(0.5));
  },

  cutOnePair(cluster) {
    const [from, to] = shuffled(cluster.nodes, cluster.random);
    return cutOff(cluster, [from], [to], false);
  },

  /** The others drop their links to a node at once, while it goes on believing in them. */
  async zombie(cluster) {
    const node = cluster.random.pick(cluster.nodes);
    cluster.isolate(node);
    cluster.network.break((stream) => stream.remoteHost === node.host);
    await sleep(cluster.clock, 1500);
    cluster.heal();
  },

  /** Each new leader of one group is cut off as it is elected, and the last let back in, so their logs all differ. */
  async feud(cluster) {
    const { clock, random, nodes } = cluster;
    const group = random.pick([0, ...(cluster.view?.partitions.keys() ?? [])]);
    const banish = (replica) => {
      if (replica?.group !== group) return;
      const node = nodes[replica.raft.self.node];
      cluster.heal();
      cluster.isolate(node);
      clock.after(random.between(0, 300), () => breakLinksOf(cluster, node));
    };
    let left = 1 + random.below(3);
    const onElected = (replica) => replica.group === group && left-- > 0 && banish(replica);
    banish(cluster.leaderOf(group));
    cluster.on('elected', onElected);
    await sleep(clock, 2500);
    cluster.off('elected', onElected);
    cluster.heal();
  },

  async congestion(cluster) {
    cluster.trace('the links are congested');
    cluster.congestion = cluster.random.between(0.2, 0.8);
    await sleep(cluster.clock, cluster.random.between(0, 4000));
    cluster.congestion = 0;
  },

  async breakConnections(cluster) {
    cluster.trace('some connections break');
    cluster.network.break(() => cluster.random.chance(0.3));
  },

  async delay(cluster) {
    cluster.trace('the network is slow');
    cluster.network.spikeChance = cluster.random.between(0, 0.3);
    await linger(cluster);
    cluster.network.spikeChance = 0;
  },

  async mangle(cluster) {
    if (cluster.network.tamper !== null) return;
    cluster.trace('Raft messages are lost, repeated and reordered');
    const end = mangleRaftMessages(cluster, cluster.random.between(0.02, 0.3));
    await linger(cluster);
    end();
  },

  async slowDisk(cluster) {
    const { id, disk } = cluster.random.pick(cluster.nodes);
    disk.extraLatencyMs = 500 ** cluster.random();
    cluster.trace(`the disk of node ${id} takes ${Math.round(disk.extraLatencyMs)} ms`);
    await linger(cluster);
    disk.extraLatencyMs = 0;
  },

  fullDisk: (cluster) => whileFull(cluster, cluster.random.pick(cluster.nodes), () => linger(cluster)),

  /** A majority comes to need a node that is full and behind, often for longer than a stuck leader waits. */
  fullAndNeeded(cluster) {
    const { clock, random } = cluster;
    const [full, ...others] = shuffled(cluster.nodes, random);
    return whileFull(cluster, full, async () => {
      await sleep(clock, random.between(1000, 2000));
      const lost = others.slice(0, cluster.nodes.length >> 1).filter(({ state }) => state !== 'down');
      for (const node of lost) node.kill();
      await sleep(clock, random.between(0, 25_000));
      await Promise.all(lost.map((node) => bringBack(cluster, node)));
    });
  },

  async setClock(cluster) {
    const node = pickNode(cluster);
    if (node !== undefined) node.clock.skewMs = Math.round(cluster.random.between(-5000, 5000));
  },

  ambushVoter: (cluster) => ambush(cluster, 'vote', (node) => takeDown(cluster, node, 'losePower')),
  ambushAll: (cluster) => ambush(cluster, 'committed', () => FAULTS.blackout(cluster)),
  ambushLeader: (cluster) =>
    ambush(cluster, cluster.random.pick(['elected', 'committed']), (node) =>
      cluster.random.chance(0.5) ? takeDown(cluster, node, 'losePower') : breakLinksOf(cluster, node),
    ),

  async transfer(cluster) {
    for (const replica of allReplicas(cluster).filter(({ isLeader }) => isLeader && cluster.random.chance(0.5))) {
      cluster.nodes[replica.raft.self.node].clock.soon(() => replica.isRunning && replica.handOver());
    }
    await linger(cluster);
    await cluster.client.sendToAny(ElectLeaders, { electionType: 0, topicPartitions: null, timeoutMs: 1000 });
  },

  async reassign(cluster) {
    const { random, client, nodes } = cluster;
    const partition = random.pick([...(cluster.view?.partitions.values() ?? [])]);
    if (partition === undefined) return;
    const move = (replicas) => {
      cluster.trace(`group ${partition.group} is to move to ${replicas ?? 'where it was'}`);
      const topics = [{ name: partition.topic.name, partitions: [{ partitionIndex: partition.index, replicas }] }];
      return client.sendToAny(AlterPartitionReassignments, { timeoutMs: 1000, topics });
    };
    const fewest = cluster.needsThreeCopies ? 3 : partition.topic.settings['min.insync.replicas'];
    const count = fewest + random.below(3);
    await move(
      shuffled(nodes, random)
        .slice(0, count)
        .map(({ id }) => id),
    );
    if (random.chance(0.3)) await client.pause(30).then(() => move(null));
  },

  async join(cluster) {
    if (cluster.nodes.length % 2 === 1) cluster.addNode({ shardCount: 1 + cluster.random.below(MOST_SHARDS) }).start();
  },

  /** The node stops by itself once it is removed, and stays down. */
  async decommission(cluster) {
    const node = pickNode(cluster);
    const staying = cluster.nodes.filter(({ isDismissed }) => !isDismissed);
    if (node === undefined || staying.length <= 3) return;
    cluster.trace(`node ${node.id} is to be decommissioned`);
    Object.assign(node, { isDismissed: true, toleratedFailure: /Its data is no longer needed/ });
    await cluster.client.sendToAny(UnregisterBroker, { brokerId: node.id });
  },

  async wipe(cluster) {
    const node = pickNode(cluster);
    if (!spendCopy(cluster, node)) return;
    node.losePower();
    node.wipe();
    cluster.trace(`node ${node.id} gets an empty disk`);
    await bringBack(cluster, node);
  },

  /** Flips a bit in a segment. The restart empties the cache, so that reads meet it. */
  async damage(cluster) {
    const { random } = cluster;
    const node = pickNode(cluster);
    const path = random.pick(
      node?.disk.paths().filter((each) => each.endsWith('.log') && node.disk.peek(each).length > 0) ?? [],
    );
    if (path === undefined || !spendCopy(cluster, node)) return;
    node.kill();
    node.hasDamage = true;
    node.disk.corrupt(path, random.below(node.disk.peek(path).length));
    cluster.trace(`${path} of node ${node.id} is damaged`);
    await bringBack(cluster, node);
  },
};

/** The faults that destroy a copy, which a group survives only if it has three. */
export const DESTRUCTIVE = ['wipe', 'damage'];

/** An area that carries out `congestion`: links seem full at times, and an append then holds a single entry. */
export function installCongestion(cluster, { groups, random }) {
  const throttle = ({ log, raft: { effects } }) => {
    const [hasRoom, pendingFrom] = [effects.hasRoom.bind(effects), log.pendingFrom.bind(log)];
    effects.hasRoom = (member) => hasRoom(member) && !(cluster.congestion > 0 && random() < cluster.congestion);
    log.pendingFrom = (offset, maxBytes) => pendingFrom(offset, cluster.congestion > 0 ? 1 : maxBytes);
    return {};
  };
  for (const kind of Object.values(GroupKind)) groups.define(kind, throttle);
}
