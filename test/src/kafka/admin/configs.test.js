import t from 'tap';
import { deleteTopic } from '#ipc/client/topics.js';
import { AlterConfigs } from '#ipc/kafka/apis/alter-configs.js';
import { CreateTopics } from '#ipc/kafka/apis/create-topics.js';
import { DescribeConfigs } from '#ipc/kafka/apis/describe-configs.js';
import { IncrementalAlterConfigs } from '#ipc/kafka/apis/incremental-alter-configs.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import { SimulatedCluster } from '../../../simulation/cluster.js';
import { ask, startNode } from '../../../support/admin.js';
import { spawnBroker } from '../../../support/broker.js';
import { clientOf } from '../../../support/client.js';

const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];
const Source = { topic: 1, thisBroker: 2, allBrokers: 3, startUp: 4, builtIn: 5 };
const ORDERS = { resourceType: 2, resourceName: 'orders' };
const broker = (resourceName) => ({ resourceType: 4, resourceName });

const cluster = await SimulatedCluster.start({ settings: { 'log.retention.hours': '1' } });
await cluster.run(cluster.createTopic('orders'));

async function describe(resource, nodeId = 1) {
  const { results } = await ask(cluster, nodeId, DescribeConfigs, { resources: [resource], includeSynonyms: true });
  return Object.fromEntries(results[0].configs.map((config) => [config.name, config]));
}

async function edit(resource, configOperation, name, value = null) {
  const resources = [{ ...resource, configs: [{ name, configOperation, value }] }];
  const [{ errorCode, errorMessage }] = (await ask(cluster, 0, IncrementalAlterConfigs, { resources })).responses;
  return errorCode === 0 ? 'NONE' : `${errorName(errorCode)}: ${errorMessage}`;
}

const notBuiltIn = (configs) => Object.values(configs).filter(({ configSource }) => configSource !== Source.builtIn);

t.test("only what the user set is marked as set, and Kafka's names exist", async (t) => {
  const topic = await describe(ORDERS);
  t.match(notBuiltIn(topic), {
    length: 1,
    0: { name: 'retention.ms', value: '3600000', configSource: Source.startUp },
  });
  t.match(topic, {
    'flush.ms': { value: '9223372036854775807' },
    'min.insync.replicas': { value: '1' },
    'segment.bytes': {},
  });

  const node = await describe(broker('1'));
  t.same(
    notBuiltIn(node).filter(({ configSource }) => configSource !== Source.startUp),
    [],
  );
  t.match(node, {
    'broker.id': { value: '1', readOnly: true },
    'num.partitions': { value: '1', configSource: Source.builtIn, readOnly: true },
    'log.cleanup.policy': { value: 'delete', readOnly: false },
    'message.max.bytes': { value: '1048588' },
  });
  t.same(await describe(broker('')), {});
});

t.test('a change shows at once through a node with a slow disk', async (t) => {
  cluster.nodes[1].disk.extraLatencyMs = 50;
  t.equal(await edit(ORDERS, SET, 'segment.ms', '1000'), 'NONE');
  t.match((await describe(ORDERS))['segment.ms'], { value: '1000', configSource: Source.topic });
  cluster.nodes[1].disk.extraLatencyMs = 0;
});

t.test('defaults change while the nodes run, for all or for one, and outlast a restart', async (t) => {
  t.equal(await edit(broker(''), SET, 'log.retention.ms', '2000'), 'NONE');
  t.equal(await edit(broker('1'), SET, 'log.retention.ms', '1000'), 'NONE');
  cluster.nodes[1].losePower();
  await startNode(cluster, cluster.nodes[1]);
  await cluster.settle();
  const group = cluster.groupOf('orders');
  t.same(
    cluster.nodes.map((node) => node.replica(group).partition.topic.settings['retention.ms']),
    [2000, 1000, 2000],
  );
  t.same(
    (await describe(ORDERS))['retention.ms'].synonyms.map(({ value, source }) => [value, source]),
    [
      ['1000', Source.thisBroker],
      ['2000', Source.allBrokers],
      ['1', Source.startUp],
      ['604800000', Source.builtIn],
    ],
  );
  t.same(Object.keys(await describe(broker(''))), ['log.retention.ms']);
});

t.test('a list is edited from the value that it inherits', async (t) => {
  await edit(broker(''), SET, 'log.cleanup.policy', 'compact');
  await edit(ORDERS, APPEND, 'cleanup.policy', 'delete,compact');
  t.equal((await describe(ORDERS))['cleanup.policy'].value, 'compact,delete');
  await edit(ORDERS, SUBTRACT, 'cleanup.policy', 'compact');
  t.equal((await describe(ORDERS))['cleanup.policy'].value, 'delete');
  await edit(ORDERS, DELETE, 'cleanup.policy');
  t.match((await describe(ORDERS))['cleanup.policy'], { value: 'compact', configSource: Source.allBrokers });
});

t.test('a wrong change is refused with its cause, and changes nothing', async (t) => {
  const before = await describe(ORDERS);
  t.match(await edit(ORDERS, SET, 'segment.byte', '1'), /^INVALID_CONFIG.*the nearest is segment\.bytes/);
  t.match(await edit(ORDERS, SET, 'segment.ms', '0'), /^INVALID_CONFIG: segment\.ms must be a whole number from 1/);
  t.match(await edit(ORDERS, SET, 'segment.ms'), /^INVALID_CONFIG: segment\.ms needs a value/);
  t.match(await edit(ORDERS, APPEND, 'segment.ms', '1'), /^INVALID_CONFIG.*not a list/);
  t.match(await edit(ORDERS, 9, 'segment.ms', '1'), /^INVALID_REQUEST/);
  t.match(await edit(broker(''), SET, 'log.roll.ms', 'soon'), /^INVALID_CONFIG/);
  t.match(await edit(broker(''), SET, 'num.partitions', '2'), /^INVALID_REQUEST: num\.partitions is read at start-up/);
  t.match(await edit(broker('7'), SET, 'log.roll.ms', '1'), /^INVALID_REQUEST: There is no node "7"/);
  t.match(await edit({ resourceType: 8, resourceName: '0' }, SET, 'root', 'DEBUG'), /^INVALID_REQUEST/);
  t.same(await describe(ORDERS), before);
});

t.test('AlterConfigs removes the overrides that it does not name', async (t) => {
  await ask(cluster, 2, AlterConfigs, {
    resources: [{ ...ORDERS, configs: [{ name: 'retention.bytes', value: '5' }] }],
  });
  const overridden = Object.values(await describe(ORDERS)).filter(({ configSource }) => configSource === Source.topic);
  t.same(
    overridden.map(({ name }) => name),
    ['retention.bytes'],
  );
});

t.test('changes that are too large for the log are refused, and the controller goes on', async (t) => {
  const configs = [{ name: 'leader.replication.throttled.replicas', value: Array(7000).fill('0:1').join() }];
  const names = Array.from({ length: 12 }, (_, index) => `wordy-${index}`);
  for (const name of names) await cluster.run(cluster.createTopic(name));
  const alter = async (chosen) => {
    const resources = chosen.map((resourceName) => ({ ...ORDERS, resourceName, configs }));
    const { responses } = await ask(cluster, 0, AlterConfigs, { resources });
    return [...new Set(responses.map(({ errorCode }) => errorName(errorCode)))];
  };
  t.same([await alter(names), await alter(names.slice(0, 2))], [['POLICY_VIOLATION'], ['NONE']]);
});

t.test('a broker setting has no value of its own while a weaker one decides', async (t) => {
  const settings = await describe(broker('0'), 0);
  const names = ['log.retention.minutes', 'log.retention.hours', 'log.roll.ms', 'log.roll.hours'];
  t.same(
    names.map((name) => settings[name].value),
    [null, '1', null, '168'],
  );
});

t.test("a setting's length counts in bytes", async (t) => {
  const name = 'follower.replication.throttled.replicas';
  t.equal(await edit(ORDERS, APPEND, name, '€'.repeat(10_000)), 'NONE');
  t.match(await edit(ORDERS, APPEND, name, '₤'.repeat(10_000)), /INVALID_CONFIG: .* longer than 32767 bytes/);
});

t.test("all topics' settings together have a limit, and a deleted topic's count no longer", async (t) => {
  const client = clientOf(t, (await spawnBroker(t)).bootstrap);
  const commas = ','.repeat(32_767);
  const configs = ['leader', 'follower'].map((role) => ({
    name: `${role}.replication.throttled.replicas`,
    value: commas,
  }));
  const create = async (names) => {
    const topics = names.map((name) => ({ name, numPartitions: 1, replicationFactor: 1, configs }));
    return (await client.call(CreateTopics, { topics }, 4)).topics.map(({ errorCode }) => errorName(errorCode));
  };
  const errors = await create(Array.from({ length: 514 }, (_, index) => `wordy-${index}`));
  t.same([errors.lastIndexOf('NONE'), errors.at(-1)], [511, 'POLICY_VIOLATION']);
  await deleteTopic(client, 'wordy-0');
  t.same(await create(['one', 'two']), ['NONE', 'POLICY_VIOLATION']);
});
