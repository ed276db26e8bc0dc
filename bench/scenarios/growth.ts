/** Whether a node's time and memory grow faster than what it holds. */
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { TopicMetadata } from '../../ipc/client/client.js';
import { check, checkKnown } from '../../ipc/client/errors.js';
import { produceRequest } from '../../ipc/client/records.js';
import { ConsumerGroupHeartbeat } from '../../ipc/kafka/apis/consumer-group-heartbeat.js';
import { OffsetCommit } from '../../ipc/kafka/apis/offset-commit.js';
import { Produce } from '../../ipc/kafka/apis/produce.js';
import { randomBatch, SHAPES } from '../load/shapes.js';
import { cost, MEBIBYTE, observe, usageOf, type Window } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';
import { writtenTopic } from './partitions.js';

const STEPS = 10;
const AT_ONCE = 100;

type Add = (trial: Trial, topic: TopicMetadata, count: number) => Promise<unknown>;

function repeat(count: number, action: () => Promise<unknown>): Promise<unknown> {
  return pLimit(AT_ONCE).map(Array.from({ length: count }), action);
}

const addConnections: Add = async (trial, topic, count) => {
  const leader = await trial.client.node(topic.partitions[0]?.leaderId as number);
  const request = produceRequest(topic, [{ index: 0, records: randomBatch(SHAPES.small) }]);
  await repeat(count, async () => check(await (await trial.connect(async () => leader)).call(Produce, request)));
};

const addGroups: Add = (trial, { name, topicId }, count) =>
  repeat(count, async () => {
    const { client } = trial;
    const member = { groupId: randomUUID(), memberId: randomUUID() };
    const join = {
      ...member,
      memberEpoch: 0,
      rebalanceTimeoutMs: 30_000,
      subscribedTopicNames: [name],
      topicPartitions: [],
    };
    const { memberEpoch } = await client.retry(async () =>
      checkKnown(await client.callCoordinator('group', member.groupId, ConsumerGroupHeartbeat, join)),
    );
    const topics = [{ name, topicId, partitions: [{ partitionIndex: 0, committedOffset: 0 }] }];
    const commit = { ...member, generationIdOrMemberEpoch: memberEpoch, topics };
    check(await client.callCoordinator('group', member.groupId, OffsetCommit, commit));
  });

function growthOf(things: string, step: number, each: string, add: Add): Scenario {
  const [some, all] = [step, STEPS * step].map((count) => count.toLocaleString('en'));
  return {
    name: `growth-${things}`,
    summary: `${all} ${things} in steps of ${some}, each ${each}`,
    needs: 'millrace',
    fresh: true,
    async run(trial) {
      const { pids } = trial.cluster;
      const topic = await trial.topic(1);
      const { residentBytes: idleBytes } = await usageOf(pids);
      const steps: Window[] = [];
      const addStep = (): Promise<unknown> => add(trial, topic, step);
      while (steps.length < STEPS) steps.push(await observe(pids, () => 0, addStep));
      const [first, last] = [steps[0], steps.at(-1)] as [Window, Window];
      const allCpuMs = steps.reduce((sum, { cpuMs }) => sum + cpuMs, 0);
      return [
        cost(`broker CPU for ${all}`, allCpuMs, 'ms'),
        cost(`broker CPU for the first ${some}`, first.cpuMs, 'ms'),
        cost(`broker CPU for the last ${some}`, last.cpuMs, 'ms'),
        cost(`memory added by ${all}`, (last.residentBytes - idleBytes) / MEBIBYTE, 'MiB'),
        cost(`memory added by ${some}`, (first.residentBytes - idleBytes) / MEBIBYTE, 'MiB'),
      ];
    },
  };
}

export const growthScenarios: Scenario[] = [
  growthOf('connections', 1000, 'writing a record and staying open', addConnections),
  growthOf('groups', 5000, 'with a member that commits an offset', addGroups),
  growthOf('partitions', 5000, 'given a record', (trial, _, count) => writtenTopic(trial, count)),
];
