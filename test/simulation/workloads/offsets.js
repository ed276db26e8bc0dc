/** Groups commit rising offsets, and must never read one that is older than the last acknowledged. */
import { OffsetCommit } from '#ipc/kafka/apis/offset-commit.js';
import { OffsetFetch } from '#ipc/kafka/apis/offset-fetch.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { expectError } from '../client.js';
import { demand } from '../invariants.js';

const TOPIC = 'offsets';
const RETRIABLE = [
  ErrorCode.none,
  ErrorCode.notCoordinator,
  ErrorCode.coordinatorNotAvailable,
  ErrorCode.coordinatorLoadInProgress,
  ErrorCode.requestTimedOut,
  ErrorCode.unknownTopicOrPartition,
];

export const chance = 0.4;

class Committer {
  acknowledged = -1;
  /** Commits that may take effect at any later time. */
  unknown = new Set();
  offset = 0;

  constructor(client, groupId) {
    Object.assign(this, { client, groupId });
  }

  async commit() {
    const { client, groupId } = this;
    const committedOffset = ++this.offset;
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, committedOffset }] }];
    const response = await client.send(await client.coordinatorOf(groupId), OffsetCommit, { groupId, topics });
    const errorCode = response?.topics[0].partitions[0].errorCode ?? ErrorCode.requestTimedOut;
    expectError(errorCode, RETRIABLE, `a commit of ${groupId}`);
    if (errorCode === 0) this.acknowledged = committedOffset;
    else {
      this.unknown.add(committedOffset);
      client.forget();
    }
  }

  /** Whether the node answered. */
  async read(nodeId) {
    const { client, groupId, acknowledged } = this;
    const response = await client.send(nodeId, OffsetFetch, {
      groupId,
      topics: [{ name: TOPIC, partitionIndexes: [0] }],
    });
    const found = response?.topics[0]?.partitions[0];
    const errorCode = response === null ? ErrorCode.requestTimedOut : response.errorCode || found.errorCode;
    expectError(errorCode, RETRIABLE, `reading the offsets of ${groupId}`);
    if (errorCode !== 0) return false;
    const isRight = found.committedOffset >= acknowledged || this.unknown.has(found.committedOffset);
    demand(isRight, 'no lost commit', () => `${groupId} committed ${acknowledged}, but read ${found.committedOffset}`);
    return true;
  }
}

async function commitAndRead(scenario, groupId) {
  const { nodes, random } = scenario.cluster;
  const client = scenario.newClient();
  const committer = new Committer(client, groupId);
  while (scenario.isFaulty) {
    await committer.commit();
    // Every node is asked, since one of them may be a coordinator that has been replaced and does not know it.
    for (const { id } of nodes) scenario.spawn(committer.read(id));
    if (random.chance(0.3)) client.forget();
    await client.pause(random.pick([20, 500]));
  }
  await scenario.calm;
  await client.retry(async () => {
    client.forget();
    return committer.read(await client.coordinatorOf(groupId));
  });
}

export async function run(scenario) {
  await scenario.cluster.createTopic(TOPIC);
  await Promise.all(['first', 'second'].map((groupId) => commitAndRead(scenario, groupId)));
}
