import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type TopicMetadata } from '../../ipc/client/client.js';
import { produce, readPartition } from '../../ipc/client/records.js';
import { buildBatch } from '../../ipc/records/build.js';
import { LOOPBACK } from '../../src/node/ports.js';
import { ensure } from '../load/ledger.js';
import { cost } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';
import type { NodeProcess } from '../targets/node-process.js';

const PARTITIONS = 120;
const POLL_MS = 10;
const GIVE_UP_MS = 90_000;

function write(client: Client, topic: string, partition: number, value: string): Promise<number> {
  return produce(client, topic, partition, buildBatch({ records: [{ value }], timestamp: Date.now() }));
}

/** Waits until the survivors name a live leader for every partition, so that no write goes to the dead node. */
async function newLeaders(client: Client, topic: string, victim: number): Promise<void> {
  const isLed = ({ leaderId }: TopicMetadata['partitions'][number]): boolean => leaderId >= 0 && leaderId !== victim;
  for (const startMs = performance.now(); ; await sleep(POLL_MS)) {
    if ((await client.metadata([topic])).topics[0]?.partitions.every(isLed)) return;
    ensure(performance.now() - startMs < GIVE_UP_MS, 'partitions of the dead node got no new leader');
  }
}

async function timeFailover(trial: Trial, strike: (node: NodeProcess) => unknown): Promise<number> {
  const { name, partitions } = await trial.topic(PARTITIONS);
  await Promise.all(partitions.map(({ partitionIndex }) => write(trial.client, name, partitionIndex, 'before')));
  // Long enough for idle groups to go to sleep, from which they are the hardest to fail over.
  await sleep(2000);

  await trial.client.metadata([name]);
  const current = (await trial.client.topic(name)).partitions;
  const victim = current[0]?.leaderId as number;
  const orphans = current.filter(({ leaderId }) => leaderId === victim).map(({ partitionIndex }) => partitionIndex);
  const survivors = trial.local.nodes.filter(({ id }) => id !== victim).map(({ port }) => `${LOOPBACK}:${port}`);
  const client = new Client({ ...trial.client.options, bootstrap: survivors.join() });
  trial.defer(() => client.close());
  await client.metadata([name]);

  const startMs = performance.now();
  await strike(trial.local.processes[victim] as NodeProcess);
  await newLeaders(client, name, victim);
  await Promise.all(orphans.map((partition) => write(client, name, partition, 'after')));
  const elapsedMs = performance.now() - startMs;

  for (const partition of orphans) {
    const values = (await readPartition(client, name, partition)).map(({ value }) => String(value));
    ensure(values[0] === 'before' && values.at(-1) === 'after', `partition ${partition} lost a record`);
  }
  return elapsedMs;
}

function failover(name: string, signal: string, strike: (node: NodeProcess) => unknown): Scenario {
  return {
    name,
    summary: `until all the partitions of one node of three take writes again after its ${signal}`,
    plan: { nodes: 3 },
    needs: 'processes',
    fresh: true,
    run: async (trial) => [cost('writable again', await timeFailover(trial, strike), 'ms')],
  };
}

export const failoverAfterKill = failover('failover-kill', 'kill -9', (node) => node.kill());
export const failoverAfterPause = failover('failover-pause', 'SIGSTOP', (node) => node.signal('SIGSTOP'));
