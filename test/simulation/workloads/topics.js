/** Topics come and go, and the controller must keep exactly what it acknowledged. */
import { DeleteTopics } from '#ipc/kafka/apis/delete-topics.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { demand } from '../invariants.js';

export const chance = 0.3;

export async function run(scenario) {
  const { cluster } = scenario;
  const client = scenario.newClient();
  const [kept, deleted] = [[], []];
  for (let count = 0; scenario.isFaulty; count++) {
    const name = `topic-${count}`;
    await cluster.createTopic(name, { partitions: 1 + cluster.random.below(2) });
    kept.push(name);
    await client.pause(1500);
    if (kept.length < 3) continue;
    const topicNames = kept.splice(cluster.random.below(kept.length), 1);
    const response = await client.sendToAny(DeleteTopics, { topicNames, timeoutMs: 2000 });
    if (response?.responses[0].errorCode === ErrorCode.none) deleted.push(...topicNames);
  }
  await scenario.calm;
  await client.retry(() => cluster.unrest() === null);
  const { view } = cluster;
  for (const name of kept) demand(view.topic(name), 'no acknowledged loss', () => `topic ${name} has gone`);
  for (const name of deleted) demand(!view.topic(name), 'no acknowledged loss', () => `topic ${name} is back`);
}
