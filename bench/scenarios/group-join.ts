import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, TopicMetadata } from '../../ipc/client/client.js';
import { check } from '../../ipc/client/errors.js';
import { ConsumerGroupHeartbeat } from '../../ipc/kafka/apis/consumer-group-heartbeat.js';
import { ensure } from '../load/ledger.js';
import { cost } from '../measure.js';
import type { Scenario } from '../scenario.js';

const MEMBERS = 20;
/** So that the shares are even both before the join and after it. */
const PARTITIONS = (MEMBERS + 1) * MEMBERS;
const NEW_SHARE = PARTITIONS / (MEMBERS + 1);
const ROUND_MS = 5;
const MAX_ROUNDS = 2000;

/** A member of a group that uses the consumer protocol of Kafka 4. */
class Member {
  partitions: number[] = [];
  /** How many partitions were ever taken from it. */
  revoked = 0;
  private readonly memberId = randomUUID();
  private memberEpoch = 0;

  constructor(
    private readonly client: Client,
    private readonly groupId: string,
    private readonly topic: TopicMetadata,
  ) {}

  async heartbeat(): Promise<void> {
    const { groupId, memberId, memberEpoch, partitions, topic } = this;
    const request = {
      ...{ groupId, memberId, memberEpoch, rebalanceTimeoutMs: 30_000, subscribedTopicNames: [topic.name] },
      topicPartitions: memberEpoch === 0 ? [] : [{ topicId: topic.topicId, partitions }],
    };
    const response = check(await this.client.callCoordinator('group', groupId, ConsumerGroupHeartbeat, request));
    this.memberEpoch = response.memberEpoch;
    if (response.assignment === null) return;
    this.partitions = response.assignment.topicPartitions.flatMap((assigned) => assigned.partitions);
    this.revoked += partitions.filter((partition) => !this.partitions.includes(partition)).length;
  }
}

async function settle(members: readonly Member[]): Promise<void> {
  for (let round = 0; members.some(({ partitions }) => partitions.length !== PARTITIONS / members.length); round++) {
    ensure(round < MAX_ROUNDS, 'the group did not settle');
    await Promise.all([...members.map((member) => member.heartbeat()), sleep(ROUND_MS)]);
  }
}

export const groupJoin: Scenario = {
  name: 'group-join',
  summary: `one member joins a settled group of ${MEMBERS} with the consumer protocol, all heartbeating every 5 ms`,
  needs: 'millrace',
  async run(trial) {
    const [topic, groupId] = [await trial.topic(PARTITIONS), trial.uniqueName()];
    const members = Array.from({ length: MEMBERS }, () => new Member(trial.client, groupId, topic));
    await settle(members);
    const revoked = (): number => members.reduce((sum, member) => sum + member.revoked, 0);
    const [revokedBefore, startMs] = [revoked(), performance.now()];
    await settle([...members, new Member(trial.client, groupId, topic)]);
    return [
      cost('settled again', performance.now() - startMs, 'ms'),
      cost('partitions paused needlessly', revoked() - revokedBefore - NEW_SHARE, ''),
    ];
  },
};
