// This client knows only new versions: flexible ones, which name topics by id.
import { Admin, Consumer, Producer, stringDeserializers, stringSerializers } from '@platformatic/kafka';
import t from 'tap';
import { spawnBroker } from '../support/broker.js';

const broker = await spawnBroker(t, { shards: 2 });
const connection = { clientId: 'test', bootstrapBrokers: [broker.bootstrap], retryDelay: 50, retries: 100 };
const CODECS = ['none', 'gzip', 'snappy', 'lz4'];

t.test('a client with no old versions creates a topic, writes to it and reads it in a group', async (t) => {
  const admin = new Admin(connection);
  const producer = new Producer({ ...connection, idempotent: true, serializers: stringSerializers });
  const consumer = new Consumer({ ...connection, groupId: 'readers', deserializers: stringDeserializers });
  t.teardown(() => Promise.all([admin.close(), producer.close(), consumer.close(true)]));

  await admin.createTopics({ topics: ['modern'], partitions: CODECS.length });
  for (const [partition, compression] of CODECS.entries()) {
    await producer.send({ compression, messages: [{ topic: 'modern', partition, key: 'codec', value: compression }] });
  }
  const received = [];
  let count = 0;
  const stream = await consumer.consume({ topics: ['modern'], mode: 'earliest', maxWaitTime: 100, autocommit: false });
  for await (const message of stream) {
    received[message.partition] = message.value;
    await message.commit();
    if (++count === CODECS.length) break;
  }
  t.same(received, CODECS);
  const committed = await consumer.listCommittedOffsets({ topics: [{ topic: 'modern', partitions: [0, 1, 2, 3] }] });
  t.same(committed.get('modern'), [1n, 1n, 1n, 1n]);
});
