// Large requests that wait, on the real process. Each test would hang if they kept others out of the budget.
import t from 'tap';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { JoinGroup } from '#ipc/kafka/apis/join-group.js';
import { SyncGroup } from '#ipc/kafka/apis/sync-group.js';
import { spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic } from '../../support/client.js';

const LONG_MS = 300_000;
/** With this much memory, such requests share 2 MiB. */
const broker = await spawnBroker(t, { memory: '64MiB' });
const client = clientOf(t, broker.bootstrap);

async function open(t) {
  const connection = await client.connect((await client.anyNode()).address);
  t.teardown(() => connection.close());
  return connection;
}

t.test('a group whose requests together exceed the budget finishes its rebalance', async (t) => {
  await client.retry(() => client.coordinator('group', 'g'));
  const metadata = Buffer.alloc(300_000);
  const timeouts = { sessionTimeoutMs: LONG_MS, rebalanceTimeoutMs: LONG_MS };
  const request = { groupId: 'g', ...timeouts, protocolType: 'test', protocols: [{ name: 'plain', metadata }] };
  const join = (connection, memberId) => connection.call(JoinGroup, { ...request, memberId });
  const connections = await Promise.all(Array.from({ length: 12 }, () => open(t)));
  const ids = [];
  // A group waits for everyone who has been offered an id.
  for (const connection of connections) ids.push((await join(connection, '')).memberId);
  const joined = await Promise.all(connections.map((connection, index) => join(connection, ids[index])));
  t.same(new Set(joined.map(({ errorCode }) => errorCode)), new Set([0]));

  const [{ generationId, leader }] = joined;
  const assignments = ids.map((memberId) => ({ memberId, assignment: metadata.subarray(0, 30_000) }));
  const sync = (memberId) =>
    connections[ids.indexOf(memberId)].call(SyncGroup, { groupId: 'g', generationId, memberId, assignments });
  const synced = await Promise.all([...ids.filter((id) => id !== leader), leader].map(sync));
  t.same(new Set(synced.map(({ assignment }) => assignment.length)), new Set([30_000]));
});

t.test('long polls end early when others need their share of the budget', async (t) => {
  await createTopic(client, 'quiet', { partitions: 1 });
  const { topicId } = await client.topic('quiet');
  const partitions = Array(50_000).fill({ partition: 0, fetchOffset: 0 });
  const request = { maxWaitMs: LONG_MS, minBytes: 1, topics: [{ topic: 'quiet', topicId, partitions }] };
  const polls = [await open(t), await open(t)].map((connection) => connection.call(Fetch, request));
  const { responses } = await Promise.any(polls);
  t.match(responses, [{ partitions: [{ errorCode: 0 }] }]);
});
