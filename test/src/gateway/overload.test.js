// The real process under more than it can take. Its peak memory comes from Linux's /proc.
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import t from 'tap';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { buildBatch } from '#ipc/records/build.js';
import { spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic, produceValues, readValues } from '../../support/client.js';
import { seededRandom } from '../../support/random.js';
import { RawClient, requestFrame, sized } from '../../support/raw-client.js';

const MIB = 2 ** 20;
const MEMORY_MIB = 64;
/** As docs/configuration.md states it for one shard, apart from connections. */
const OVERHEAD_MIB = 200;
const PER_CONNECTION_KIB = 40;
const skip = process.platform !== 'linux' && 'needs /proc';

const peakMiB = ({ pid }) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
const batch = buildBatch({ records: [{ value: Buffer.alloc(900_000, 'v') }], timestamp: Date.now() });
const produceTo = (name, records = batch) => ({ topicData: [{ name, partitionData: [{ index: 0, records }] }] });

async function start(t) {
  const broker = await spawnBroker(t, { memory: `${MEMORY_MIB}MiB` });
  const client = clientOf(t, broker.bootstrap);
  for (const name of ['flooded', 'precious']) await createTopic(client, name, { partitions: 1 });
  const open = async () => {
    const raw = await RawClient.connect(broker.port);
    t.teardown(() => raw.close());
    return raw;
  };
  return { broker, client, open };
}

t.test(
  'memory stays bounded under producers faster than the disk and consumers that never read',
  { skip },
  async (t) => {
    const { broker, client, open } = await start(t);
    const frame = requestFrame(Produce, 7, produceTo('flooded'));
    const flood = async () => {
      const producer = await open();
      for (let sent = 0; sent < 20; sent++) producer.socket.write(frame);
      for (let sent = 0; sent < 20; sent++) await producer.frame();
    };
    await Promise.all(Array.from({ length: 10 }, flood));
    for (let count = 0; count < 40; count++) {
      const consumer = await open();
      consumer.socket.pause();
      const partitions = [{ partition: 0, fetchOffset: count * 4, partitionMaxBytes: 50 * MIB }];
      for (let sent = 0; sent < 5; sent++)
        consumer.send(Fetch, 11, { maxWaitMs: 0, maxBytes: 50 * MIB, topics: [{ topic: 'flooded', partitions }] });
    }
    await Promise.all(Array.from({ length: 10 }, flood));

    t.equal(await produceValues(client, 'flooded', 0, ['last']), 400, 'every write was stored');
    t.ok(peakMiB(broker) < MEMORY_MIB + OVERHEAD_MIB, `${peakMiB(broker)} MiB at the peak`);
  },
);

t.test('5,000 idle, stalled and babbling connections leave a good client served', { skip }, async (t) => {
  const { broker, client, open } = await start(t);
  await produceValues(client, 'precious', 0, ['before']);
  const random = seededRandom(1);
  const frame = requestFrame(Produce, 7, produceTo('flooded'));
  const garbage = () => Buffer.from(Array.from({ length: 200 }, () => random.below(256)));
  const behaviours = [
    () => Buffer.alloc(0),
    () => frame.subarray(0, random.below(200)),
    () => sized(frame.subarray(4, 20_000), random.pick([frame.length - 4, 100 * MIB])),
    garbage,
    () => sized(Buffer.concat([frame.subarray(4, 18), garbage()])),
  ];
  const sockets = [];
  t.teardown(() => sockets.forEach((socket) => void socket.destroy()));
  while (sockets.length < 5000) {
    // Being hung up on is what these are here for.
    const wave = Array.from({ length: 250 }, () => connect(broker.port, '127.0.0.1').on('error', () => {}));
    sockets.push(...wave);
    await Promise.all(wave.map((socket) => new Promise((resolve) => socket.write(random.pick(behaviours)(), resolve))));
  }

  await produceValues(client, 'precious', 0, ['during']);
  const { responses } = await (await open()).call(Produce, 7, produceTo('flooded'));
  t.match(
    responses[0].partitionResponses,
    [{ errorCode: ErrorCode.none, baseOffset: 0 }],
    'a large write too, and no other',
  );
  t.same(await readValues(client, 'precious', 0), ['before', 'during']);
  t.ok(
    peakMiB(broker) < MEMORY_MIB + OVERHEAD_MIB + (5000 * PER_CONNECTION_KIB) / 1024,
    `${peakMiB(broker)} MiB at the peak`,
  );
  t.ok(broker.logs.length < 200, 'and the log is not flooded');
  t.same(
    broker.logs.filter(({ level }) => level >= 50),
    [],
  );
});
