/**
 * The real group handlers, coordinator and state machine on a simulated clock, with a log that commits when told.
 * Requests and responses pass through Kafka's encoding.
 */
import assert from 'node:assert/strict';
import { Exchange } from '#ipc/calls/exchange.js';
import { Handlers } from '#ipc/calls/handlers.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { Reader } from '#ipc/codec/reader.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import { parseBrokerSettings } from '#ipc/settings/broker.js';
import { installGroups } from '#shards/groups/install.js';
import { Machine } from '#shards/machines/machine.js';
import { groupHandlers } from '#src/kafka/groups/index.js';
import { SimulatedClock } from './clock.js';

/** What a replica is to its state machine and service. */
class ScriptedReplica {
  group = 1;
  leader = 0;
  tenure = null;
  /** While set, nothing commits and leadership is not confirmed. */
  isStalled = false;
  committed = [];
  maxPayloadBytes = 100_000;
  #pending = [];

  constructor(clock, factory) {
    this.clock = clock;
    this.service = factory(this);
  }

  get isLeader() {
    return this.tenure !== null;
  }

  machine(definition) {
    this.stateMachine = new Machine(definition, this);
    return this.stateMachine;
  }

  appendCommands(type, payload, waiter) {
    this.#enqueue({ entry: { type, payload }, waiter });
  }

  whenSettled(waiter) {
    this.#enqueue({ waiter });
  }

  confirmLeadership() {
    return new Promise((settle) => this.#enqueue({ waiter: { settle } }));
  }

  resume() {
    this.isStalled = false;
    this.#commit();
  }

  /** Ends the tenure. Of the uncommitted entries, the first `survivors` are committed by the next leader. */
  depose(survivors = 0) {
    const pending = this.#pending.splice(0);
    this.tenure = null;
    this.isStalled = false;
    for (const { waiter } of pending) waiter.settle(false);
    this.service.onLeadership(false);
    for (const { entry } of pending.slice(0, survivors)) if (entry) this.#apply(entry);
  }

  /** Starts a tenure from a snapshot, so that whatever a snapshot omits is lost. */
  elect() {
    this.stateMachine.restore([this.stateMachine.save()]);
    this.tenure = { term: 1 };
    this.service.onLeadership(true);
  }

  failOver(survivors = 0) {
    this.depose(survivors);
    this.elect();
  }

  #enqueue(item) {
    if (this.#pending.push(item) === 1) this.clock.after(1, () => this.#commit());
  }

  #commit() {
    while (!this.isStalled && this.#pending.length > 0) {
      const { entry, waiter } = this.#pending.shift();
      if (entry) this.#apply(entry);
      waiter.settle(true);
    }
  }

  #apply(entry) {
    this.stateMachine.onCommand({ ...entry, end: this.committed.push(entry) });
  }
}

function connect(clock, handlers) {
  const outlet = (to) => ({
    backlogBytes: 0,
    send(frame) {
      const bytes = frame.toBuffer();
      clock.soon(() => ends[to].receive(new Reader(bytes)));
    },
  });
  const ends = [new Exchange(outlet(1), new Handlers()), new Exchange(outlet(0), handlers)];
  return ends[0];
}

/** Error codes become their names, for assertions that read well. */
function withNames(value) {
  if (Array.isArray(value)) return value.map(withNames);
  if (value === null || typeof value !== 'object' || Buffer.isBuffer(value)) return value;
  const fields = Object.entries(value);
  return Object.fromEntries(
    fields.map(([name, field]) => (name === 'errorCode' ? ['error', errorName(field)] : [name, withNames(field)])),
  );
}

export class GroupRig {
  /** Such as 'read topic secret'. */
  forbidden = new Set();

  constructor({ set = {}, topics = { orders: 4 }, seed = 1 } = {}) {
    const clock = new SimulatedClock(seed);
    const settings = parseBrokerSettings(
      Object.fromEntries(Object.entries(set).map(([name, value]) => [name, String(value)])),
    );
    const view = new ClusterView(0, settings);
    Object.assign(this, { clock, settings, view });
    for (const [name, count] of Object.entries({ __consumer_offsets: 1, ...topics })) this.addPartitions(name, count);

    const define = (_kind, factory) => {
      this.replica = new ScriptedReplica(clock, factory);
    };
    const every = (intervalMs, action) => clock.after(intervalMs, () => action().then(() => every(intervalMs, action)));
    const handlers = { handlers: new Handlers(), peerHandlers: new Handlers() };
    this.shard = {
      nodeId: 0,
      clock,
      random: clock.random,
      settings,
      view,
      groups: { define },
      every,
      reporters: {},
      logger: { warn: () => {} },
      ...handlers,
    };
    installGroups(this.shard);
    this.replica.elect();
    this.peer = connect(clock, handlers.peerHandlers);
    const exchange = connect(clock, handlers.handlers);
    this.broker = { view, settings, clock, shards: { all: [exchange], of: () => exchange } };
  }

  get state() {
    return this.replica.stateMachine.state;
  }

  /** Creates the topic if need be. */
  addPartitions(name, count) {
    const { nextGroup } = this.view.counters;
    const topic = this.view.topic(name);
    const id = topic?.id ?? Buffer.from(String(nextGroup).padStart(16)).toString('base64url');
    const placement = { replicas: [], leaving: [], founders: [], revision: 0, reassignment: null };
    const first = topic?.partitions.length ?? 0;
    this.view.apply([
      { kind: 'topic', id, name, overrides: [] },
      ...Array.from({ length: count }, (_, i) => ({
        kind: 'partition',
        topicId: id,
        index: first + i,
        group: nextGroup + i,
        ...placement,
      })),
      { ...this.view.counters, kind: 'counters', nextGroup: nextGroup + count },
    ]);
  }

  deleteTopic(name) {
    this.view.apply([{ kind: 'topicRemoved', id: this.view.topic(name).id }]);
  }

  /** Sends a request without letting time pass. The promise has the `response` once there is one. */
  send(name, request, wantedVersion) {
    const { api, run } = groupHandlers.find((handler) => handler.api.name === name);
    const version = wantedVersion ?? api.versions[1];
    const carried = (codec, value) => codec.decode(codec.encode(value));
    const { broker } = this;
    const access = { allows: (...what) => !this.forbidden.has(what.join(' ')) };
    const sent = new Promise((resolve) => {
      const context = { ...broker, broker, access, version, clientId: 'test', clientHost: '127.0.0.1' };
      const reply = (response) => resolve(withNames(carried(api.responseCodec(version), response)));
      run(carried(api.requestCodec(version), request), { ...context, reply });
    });
    sent.then((response) => Object.assign(sent, { response }));
    return sent;
  }

  call(name, request, version) {
    return this.clock.run(this.send(name, request, version));
  }

  /** Returns the partition's error. */
  async commit(offset, { topic = 'orders', partition = 0, metadata = '', version = 9, ...request } = {}) {
    const partitions = [{ partitionIndex: partition, committedOffset: offset, committedMetadata: metadata }];
    const { topics } = await this.call(
      'OffsetCommit',
      { groupId: 'g', topics: [{ name: topic, partitions }], ...request },
      version,
    );
    return topics[0].partitions[0].error;
  }

  /** Returns the offset, or the error. */
  async fetch({ topic = 'orders', partition = 0, groupId = 'g', requireStable = false, ...member } = {}) {
    const groups = [{ groupId, topics: [{ name: topic, partitionIndexes: [partition] }], ...member }];
    const [{ error, topics }] = (await this.call('OffsetFetch', { groups, requireStable }, 9)).groups;
    const found = topics[0]?.partitions[0] ?? { error };
    return found.error === 'NONE' ? found.committedOffset : found.error;
  }

  async describe(api = 'DescribeGroups') {
    return (await this.call(api, { groups: ['g'], groupIds: ['g'] })).groups[0];
  }

  /** Brings the classic group `g` to Stable, with one member for each of `settings`. The first one leads. */
  async form(...settings) {
    const members = [];
    for (const fields of settings) {
      const newcomer = new ClassicMember(this, fields);
      const joining = newcomer.join();
      await this.clock.advance(10);
      await this.clock.run(Promise.all([joining, ...members.map((member) => member.join())]));
      members.push(newcomer);
      const assignments = members.map(({ id, fields }, i) => ({
        memberId: id,
        assignment: fields.share ?? Buffer.from(`share ${i}`),
      }));
      for (const member of members) assert.equal((await this.clock.run(member.sync(assignments))).error, 'NONE');
    }
    return members;
  }
}

/** `join` and `sync` can block, so they let no time pass. */
export class ClassicMember {
  id = '';
  generation = -1;

  constructor(rig, fields = {}) {
    this.rig = rig;
    const protocols = [{ name: 'plain', metadata: Buffer.from('hello') }];
    this.fields = { sessionTimeoutMs: 10_000, rebalanceTimeoutMs: 30_000, protocolType: 'test', protocols, ...fields };
  }

  get identity() {
    return {
      groupId: 'g',
      memberId: this.id,
      groupInstanceId: this.fields.groupInstanceId,
      generationId: this.generation,
    };
  }

  async join(version) {
    const response = await this.rig.send('JoinGroup', { ...this.identity, ...this.fields }, version);
    this.id = response.memberId;
    if (response.error === 'NONE') this.generation = response.generationId;
    return response.error === 'MEMBER_ID_REQUIRED' ? this.join(version) : response;
  }

  sync(assignments = []) {
    return this.rig.send('SyncGroup', { ...this.identity, assignments });
  }

  async heartbeat() {
    return (await this.rig.call('Heartbeat', this.identity)).error;
  }

  async leave() {
    return (await this.rig.call('LeaveGroup', this.identity, 2)).error;
  }

  commit(offset, options) {
    return this.rig.commit(offset, { ...this.identity, generationIdOrMemberEpoch: this.generation, ...options });
  }
}

/** A well-behaved client of the consumer protocol. It reads `owned`, such as 'orders-0'. */
export class Consumer {
  epoch = 0;
  assignment = [];
  owned = [];

  constructor(rig, memberId, fields = {}) {
    this.rig = rig;
    this.fields = { groupId: 'g', memberId, rebalanceTimeoutMs: 30_000, subscribedTopicNames: ['orders'], ...fields };
  }

  /** Only a join, and a heartbeat after an error, say everything. */
  send(fields = {}) {
    const { groupId, memberId, instanceId } = this.fields;
    const known = this.epoch === 0 || this.isUnsure ? this.fields : { groupId, memberId, instanceId };
    return this.rig.send('ConsumerGroupHeartbeat', {
      ...known,
      memberEpoch: this.epoch,
      topicPartitions: this.assignment,
      ...fields,
    });
  }

  take(response) {
    this.isUnsure = response.error !== 'NONE';
    const isOut = ['FENCED_MEMBER_EPOCH', 'UNKNOWN_MEMBER_ID'].includes(response.error) || response.memberEpoch < 0;
    if (isOut) Object.assign(this, { epoch: 0, assignment: [] });
    else if (!this.isUnsure)
      Object.assign(this, {
        epoch: response.memberEpoch,
        assignment: response.assignment?.topicPartitions ?? this.assignment,
      });
    const nameOf = (topicId) => this.rig.view.topicById(topicId)?.name ?? topicId;
    this.owned = this.assignment.flatMap(({ topicId, partitions }) =>
      partitions.map((index) => `${nameOf(topicId)}-${index}`),
    );
    return response;
  }

  async heartbeat(fields) {
    return this.take(await this.rig.clock.run(this.send(fields)));
  }

  commit(offset, options) {
    return this.rig.commit(offset, {
      memberId: this.fields.memberId,
      generationIdOrMemberEpoch: this.epoch,
      ...options,
    });
  }
}

/** Enough rounds of heartbeats for any change to work through. */
export async function settle(consumers) {
  for (let round = 0; round < 4; round++) for (const consumer of consumers) await consumer.heartbeat();
}
