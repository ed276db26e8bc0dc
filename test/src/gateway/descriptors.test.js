import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { BrokerProcess } from '../../support/broker.js';
import { clientOf, createTopic, produceValues } from '../../support/client.js';
import { until } from '../../support/process.js';

const OPEN_FILES = 400;
const skip = process.platform !== 'linux' && 'only Linux tells its limit';

t.test('a crowd of clients leaves descriptors for the files of the log', { skip }, async (t) => {
  const broker = new BrokerProcess({ openFiles: OPEN_FILES });
  t.teardown(() => broker.close());
  await broker.start();
  const client = clientOf(t, broker.bootstrap);
  await createTopic(client, 'events', { partitions: 1, replicas: 1, settings: { 'segment.bytes': 100_000 } });
  await produceValues(client, 'events', 0, ['first']);

  const crowd = Array.from({ length: OPEN_FILES }, () => connect(broker.port, '127.0.0.1').resume());
  t.teardown(() => crowd.map((socket) => socket.destroy()));
  await Promise.race(crowd.map((socket) => once(socket, 'close')));
  for (let count = 0; count < 6; count++) await produceValues(client, 'events', 0, [' '.repeat(90_000)]);
  await until(() => readdirSync(join(broker.dataDir, 'segments')).length >= 5);
  await until(() => broker.logs.some(({ msg }) => /ulimit -n/.test(msg)));
  t.ok(broker.isRunning);
});
