import { EventEmitter } from 'node:events';
import { NodeState } from '#ipc/cluster/changes.js';
import { CreateTopics } from '#ipc/kafka/apis/create-topics.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '#ipc/placement.js';
import { parseBrokerSettings } from '#ipc/settings/broker.js';
import { isSameSet } from '#shards/raft/membership.js';
import { SimulatedClock } from '../support/clock.js';
import { SimulatedNetwork } from '../support/network.js';
import { expectError, SimulatedClient } from './client.js';
import { demand, Invariants } from './invariants.js';
import { rpcAddressOf, SimulatedNode } from './node.js';

const SETTINGS = { 'offsets.topic.num.partitions': '2', 'transaction.state.log.num.partitions': '2' };

/**
 * Nodes that run the real shard code and Kafka handlers in this thread, on a simulated clock, network and disks, with
 * Raft's invariants checked throughout. Time passes only inside `run`, `until` and `advance`. It emits 'vote',
 * 'elected' and 'committed' with the replica, from within the replica's own code.
 */
export class SimulatedCluster extends EventEmitter {
  nodes = [];
  /** The leader that Metadata has named for each epoch. */
  epochs = new Map();

  /**
   * `shards` has a shard count for each founder. `settings` are broker settings, as text. `areas` are further
   * `install(shard)` functions. `environment(node, shardIndex)` gives fields that replace those of a shard's environment.
   */
  constructor({
    seed = 1,
    shards = [1, 2, 1],
    racks = [],
    settings,
    areas = [],
    environment = () => ({}),
    onTrace,
  } = {}) {
    super();
    this.setMaxListeners(0);
    this.clock = new SimulatedClock(seed);
    this.random = this.clock.random;
    this.network = new SimulatedNetwork(this.clock);
    this.invariants = new Invariants(this);
    this.settings = parseBrokerSettings({ ...SETTINGS, ...settings });
    Object.assign(this, { areas, environment, onTrace: onTrace ?? (process.env.SIM_TRACE ? console.error : null) });
    const seeds = shards.length > 1 ? shards.map((_, id) => rpcAddressOf(id)) : [];
    for (const [id, shardCount] of shards.entries()) this.addNode({ shardCount, seeds, rack: racks[id] });
    this.client = new SimulatedClient(this);
  }

  /** A cluster whose nodes are all ready. */
  static async start(options) {
    const cluster = new SimulatedCluster(options);
    for (const node of cluster.nodes) node.start();
    await cluster.until(() => cluster.nodes.every((node) => node.isReady));
    return cluster;
  }

  /** A node that has yet to be started. Unless told otherwise, it joins through the others. */
  addNode({ shardCount = 1, seeds = this.nodes.map(({ id }) => rpcAddressOf(id)), rack } = {}) {
    const node = new SimulatedNode(this, { id: this.nodes.length, shardCount, seeds, rack });
    this.nodes.push(node);
    return node;
  }

  run(promise, limitMs = 120_000) {
    return this.clock.run(promise, limitMs);
  }

  until(condition, limitMs = 120_000) {
    return this.clock.until(condition, limitMs);
  }

  advance(durationMs) {
    return this.clock.advance(durationMs);
  }

  trace(line) {
    this.onTrace?.(`${this.clock.monotonic().toFixed(2).padStart(10)} ${line}`);
  }

  /** Holds back all traffic between `node` and the others. */
  isolate({ id, host }) {
    this.trace(`node ${id} is cut off`);
    for (const other of this.nodes) {
      this.network.cut(host, other.host);
      this.network.cut(other.host, host);
    }
  }

  heal() {
    this.trace('the network heals');
    this.network.heal();
  }

  /** The running replicas of a group, on all nodes. */
  replicasOf(group) {
    return this.nodes.map((node) => node.replica(group)).filter((replica) => replica?.isRunning);
  }

  /** The replica that serves a group in the highest term, if there is one. */
  leaderOf(group) {
    const serving = this.replicasOf(group).filter((replica) => replica.serving);
    return serving.sort((a, b) => b.term - a.term)[0];
  }

  /** The view of the node that leads the controller, or else of any that is ready. */
  get view() {
    return (this.nodes[this.leaderOf(CONTROLLER_GROUP)?.leader] ?? this.nodes.find((node) => node.isReady))?.broker
      .view;
  }

  groupOf(topic, partition = 0) {
    return this.view.topic(topic).partitions[partition].group;
  }

  /** Like every call of a client, it makes progress only while the clock runs: `cluster.run(cluster.createTopic(..))`. */
  createTopic(name, { partitions = 1, replicationFactor = -1, configs = {} } = {}) {
    const topic = {
      name,
      numPartitions: partitions,
      replicationFactor,
      assignments: [],
      configs: Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) })),
    };
    const { none, topicAlreadyExists, requestTimedOut, notController, invalidReplicationFactor } = ErrorCode;
    return this.client.retry(async () => {
      const response = await this.client.sendToAny(CreateTopics, { topics: [topic], timeoutMs: 2000 });
      const errorCode = response?.topics[0].errorCode ?? requestTimedOut;
      const allowed = [none, topicAlreadyExists, requestTimedOut, notController, invalidReplicationFactor];
      expectError(errorCode, allowed, `creating ${name}`);
      return errorCode === none || errorCode === topicAlreadyExists;
    });
  }

  /** Null once every group has a leader and exactly its wanted members, all caught up. Otherwise, what is amiss. */
  unrest() {
    const { view } = this;
    if (view === undefined) return 'no node is ready';
    for (const { id, state } of view.nodes.values()) {
      if (state !== NodeState.active || !this.nodes[id].isReady) return `node ${id} is joining, draining or down`;
    }
    for (const { group, replicas, learners, leaving } of [view.controller, ...view.partitions.values()]) {
      const leader = this.leaderOf(group);
      if (leader === undefined) return `group ${group} has no leader`;
      if (leaving.length > 0 || !isSameSet(leader.raft.membership.voters, replicas)) return `group ${group} is moving`;
      if (leader.inSync.length < replicas.length) return `group ${group} has members out of sync`;
      for (const { node, incarnation } of [...replicas, ...learners]) {
        const replica = this.nodes[node].replica(group);
        const isCurrent = replica?.raft.self.incarnation === incarnation && replica.log.committed === leader.log.end;
        if (!isCurrent) return `node ${node} is behind in group ${group}`;
        if (this.nodes[node].broker.view.leaderOf(group) !== leader.leader) {
          return `node ${node} does not name the leader of group ${group}`;
        }
      }
    }
    return null;
  }

  /** Runs until there is no `unrest`. */
  async settle(limitMs = 120_000) {
    const deadlineMs = this.clock.monotonic() + limitMs;
    while (this.unrest() !== null && this.clock.monotonic() < deadlineMs) await this.advance(20);
    demand(this.unrest() === null, 'progress', () => this.unrest());
  }

  /** One line for each replica. */
  describe() {
    return this.nodes.flatMap(({ id, state, shards }) => [
      `node ${id}: ${state}`,
      ...shards.flatMap((shard) => [...shard.groups.replicas.values()].map(describeReplica)),
    ]);
  }
}

function describeReplica({ group, log, raft, leader }) {
  const names = (members) => members.map(({ node, incarnation }) => `${node}#${incarnation}`).join();
  const followers = raft.followers.map(
    ({ member, mode, match, next }) => ` ${names([member])} ${mode} ${match}/${next}`,
  );
  return [
    `  group ${group} (${log.identity.topic}) as ${names([raft.self])}: ${raft.role} in term ${log.term} under ${leader}`,
    `applied ${log.committed}, commit ${raft.commit}, durable ${log.durable}, end ${log.end}`,
    `voters ${names(raft.membership.voters)}, learners ${names(raft.membership.learners) || 'none'}${followers.join('')}`,
  ].join('; ');
}
