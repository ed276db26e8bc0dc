/**
 * Members of one group come and go, on either protocol. Whoever has a partition counts its offset up by commits, so
 * two members that both believed a partition theirs would be acknowledged for the same count.
 */
import { ConsumerGroupHeartbeat } from '#ipc/kafka/apis/consumer-group-heartbeat.js';
import { Heartbeat } from '#ipc/kafka/apis/heartbeat.js';
import { JoinGroup } from '#ipc/kafka/apis/join-group.js';
import { OffsetCommit } from '#ipc/kafka/apis/offset-commit.js';
import { OffsetFetch } from '#ipc/kafka/apis/offset-fetch.js';
import { SyncGroup } from '#ipc/kafka/apis/sync-group.js';
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from '#ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { expectError } from '../client.js';
import { demand } from '../invariants.js';

const groupId = 'members';
const TOPIC = 'members';
const PARTITIONS = [0, 1, 2, 3, 4, 5];
const SESSION_MS = 1500;
const OUT = [ErrorCode.unknownMemberId, ErrorCode.fencedMemberEpoch];
const MOVED = [ErrorCode.notCoordinator, ErrorCode.coordinatorLoadInProgress, ErrorCode.requestTimedOut];
const BEHIND = [ErrorCode.rebalanceInProgress, ErrorCode.illegalGeneration, ErrorCode.staleMemberEpoch];
const EXPECTED = [0, ErrorCode.memberIdRequired, ErrorCode.unknownTopicOrPartition, ...OUT, ...MOVED, ...BEHIND];

export const chance = 0.3;

export function prepare() {
  return { settings: { 'group.min.session.timeout.ms': '1', 'group.consumer.session.timeout.ms': `${SESSION_MS}` } };
}

class Member {
  memberId = '';
  epoch = 0;
  /** By partition: the offset that it committed or read last, or null. */
  positions = new Map();

  constructor(client, counted) {
    Object.assign(this, { client, counted });
  }

  async send(api, request, errorOf = ({ errorCode }) => errorCode) {
    const { client, memberId } = this;
    const response = await client.send(await client.coordinatorOf(groupId), api, { groupId, memberId, ...request });
    const errorCode = response === null ? ErrorCode.requestTimedOut : errorOf(response);
    expectError(errorCode, EXPECTED, `${api.name} of "${memberId}"`);
    if (MOVED.includes(errorCode)) client.forget();
    return { ...response, errorCode };
  }

  hold(partitions) {
    this.positions = new Map(partitions.map((partition) => [partition, this.positions.get(partition) ?? null]));
  }

  async count() {
    if (this.positions.size === 0) return;
    const partitionIndex = this.client.random.pick([...this.positions.keys()]);
    const position = this.positions.get(partitionIndex);
    if (position === null) {
      const read = await this.send(OffsetFetch, { topics: [{ name: TOPIC, partitionIndexes: [partitionIndex] }] });
      if (read.errorCode === 0) this.positions.set(partitionIndex, read.topics[0].partitions[0].committedOffset);
      return;
    }
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex, committedOffset: position + 1 }] }];
    const errorOf = (response) => response.topics[0].partitions[0].errorCode;
    if ((await this.send(OffsetCommit, { generationIdOrMemberEpoch: this.epoch, topics }, errorOf)).errorCode !== 0)
      return;
    const count = `offset ${position + 1} of partition ${partitionIndex}`;
    demand(!this.counted.has(count), 'one reader per partition', () => `${count} was committed by two members`);
    this.counted.add(count);
    this.positions.set(partitionIndex, position + 1);
  }
}

class ClassicMember extends Member {
  isSettled = false;

  async step() {
    if (this.isSettled) {
      const { errorCode } = await this.send(Heartbeat, { generationId: this.epoch });
      this.isSettled = errorCode === 0 || MOVED.includes(errorCode);
      return;
    }
    this.hold([]);
    const protocols = [{ name: 'turns', metadata: ConsumerProtocolSubscription.encode({ topics: [TOPIC] }) }];
    const joined = await this.send(JoinGroup, { sessionTimeoutMs: SESSION_MS, protocolType: 'consumer', protocols });
    this.memberId = OUT.includes(joined.errorCode) ? '' : (joined.memberId ?? this.memberId);
    if (joined.errorCode !== 0) return;
    this.epoch = joined.generationId;
    const assignments = joined.members.map(({ memberId }, rank) => {
      const partitions = PARTITIONS.filter((partition) => partition % joined.members.length === rank);
      return {
        memberId,
        assignment: ConsumerProtocolAssignment.encode({ assignedPartitions: [{ topic: TOPIC, partitions }] }),
      };
    });
    const synced = await this.send(SyncGroup, { generationId: this.epoch, assignments });
    this.isSettled = synced.errorCode === 0;
    if (this.isSettled)
      this.hold(ConsumerProtocolAssignment.parse(synced.assignment)?.assignedPartitions[0]?.partitions ?? []);
  }
}

class Consumer extends Member {
  topicPartitions = [];

  async step() {
    this.memberId ||= `consumer ${this.client.random()}`;
    const { errorCode, memberEpoch, assignment } = await this.send(ConsumerGroupHeartbeat, {
      memberEpoch: this.epoch,
      rebalanceTimeoutMs: SESSION_MS,
      subscribedTopicNames: [TOPIC],
      topicPartitions: this.topicPartitions,
    });
    if (errorCode === 0) Object.assign(this, { epoch: memberEpoch, topicPartitions: assignment.topicPartitions });
    if (OUT.includes(errorCode)) Object.assign(this, { epoch: 0, topicPartitions: [] });
    this.hold(this.topicPartitions[0]?.partitions ?? []);
  }
}

export async function run(scenario) {
  await scenario.cluster.createTopic(TOPIC, { partitions: PARTITIONS.length });
  const counted = new Set();
  const newMember = (client) => new (client.random.pick([ClassicMember, Consumer]))(client, counted);
  const members = [0, 1, 2].map(() => newMember(scenario.newClient()));
  const isShared = () => {
    const held = members.flatMap(({ positions }) => [...positions.keys()]);
    return held.sort().join() === PARTITIONS.join() && members.every(({ positions }) => positions.size === 2);
  };
  let isDone = false;
  const live = async (seat) => {
    while (!isDone) {
      const { client } = members[seat];
      await members[seat].step();
      await members[seat].count();
      // A long pause outlasts the session, and the member carries on as if nothing had happened.
      await client.pause(scenario.isFaulty && client.random.chance(0.03) ? 3 * SESSION_MS : 200);
      await members[seat].count();
      if (scenario.isFaulty && client.random.chance(0.03)) members[seat] = newMember(client);
      isDone ||= !scenario.isFaulty && isShared();
    }
  };
  await Promise.all([...members.keys()].map(live));
}
