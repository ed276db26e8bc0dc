import kafkajs from 'kafkajs';
import t from 'tap';
import { listGroups } from '#src/operations/groups.js';
import { spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic, produceValues } from '../../support/client.js';
import { commandLine } from '../../support/process.js';

t.test("a group's lag, reset and deletion", async (t) => {
  const broker = await spawnBroker(t);
  const client = clientOf(t, broker.bootstrap);
  const millrace = commandLine({ MILLRACE_BOOTSTRAP: broker.bootstrap });
  const name = 'bill\x1b[2Jing';
  await createTopic(client, 'orders', { partitions: 2 });
  await produceValues(client, 'orders', 0, ['a', 'b', 'c', 'd']);
  await produceValues(client, 'orders', 1, ['e']);

  t.strictSame(await millrace.json(`group reset ${name} --to -3 --topic orders`), [
    { topic: 'orders', partition: 0, from: null, to: 1 },
    { topic: 'orders', partition: 1, from: null, to: 0 },
  ]);
  t.match(await millrace.json(`group reset ${name} --to latest -p 0 --dry-run`), [{ from: 1, to: 4 }]);
  t.strictSame((await millrace('group list')).stdout.split('\n'), [
    'NAME              STATE  PROTOCOL  MEMBERS  LAG',
    'bill\\u001b[2Jing  Empty  classic         0    4',
    '',
  ]);

  const kafka = new kafkajs.Kafka({ brokers: [broker.bootstrap], clientId: 'app', logLevel: kafkajs.logLevel.NOTHING });
  const consumer = kafka.consumer({ groupId: name, maxWaitTimeInMs: 50 });
  t.teardown(() => consumer.disconnect());
  await consumer.subscribe({ topic: 'orders' });
  await consumer.run({ autoCommit: false, eachMessage: async () => {} });
  const group = await millrace.json(`group describe ${name}`);
  t.match(group, { name, state: 'Stable', lag: 4, members: [{ clientId: 'app' }] });
  t.strictSame(group.partitions, [
    { topic: 'orders', partition: 0, committed: 1, end: 4, lag: 3, member: group.members[0].id },
    { topic: 'orders', partition: 1, committed: 0, end: 1, lag: 1, member: group.members[0].id },
  ]);
  t.match(await millrace(`group reset ${name} --to earliest`), { status: 1, stderr: /active members; stop them/ });
  t.match(await millrace(`group delete ${name}`), { status: 1, stderr: /NON_EMPTY_GROUP.*stop them first/ });

  await consumer.disconnect();
  await millrace.json(`group delete ${name}`);
  t.match(await millrace(`group describe ${name}`), { status: 1, stderr: /GROUP_ID_NOT_FOUND/ });
});

t.test('listing groups asks again which nodes live, when one of them does not answer', async (t) => {
  const asking = clientOf(t, (await spawnBroker(t)).bootstrap);
  const metadata = asking.metadata.bind(asking);
  asking.metadata = async (names) => {
    asking.metadata = metadata;
    const answer = await metadata(names);
    return { ...answer, brokers: [...answer.brokers, { nodeId: 99 }] };
  };
  await t.resolves(listGroups(asking));
});
