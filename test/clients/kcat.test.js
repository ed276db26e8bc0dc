import t from 'tap';
import { Compression, compression } from '#ipc/records/batch.js';
import { batchesOf } from '#ipc/records/read.js';
import { spawnBroker } from '../support/broker.js';
import { clientOf, createTopic, fetchPartitions, produceValues } from '../support/client.js';
import { execute, launch, until, withoutKcat } from '../support/process.js';

t.test('kcat', { skip: withoutKcat, timeout: 120_000 }, async (t) => {
  const broker = await spawnBroker(t, { shards: 2 });
  const client = clientOf(t, broker.bootstrap);
  const common = ['-b', broker.bootstrap, '-X', 'fetch.wait.max.ms=20'];
  const asGroup = (group) => ['-G', group, '-X', 'auto.offset.reset=earliest', '-X', 'heartbeat.interval.ms=100'];
  const linesOf = (text) => text.split('\n').slice(0, -1);

  async function kcat(args, input) {
    const { status, stdout, stderr } = await execute('kcat', [...common, ...args], { input });
    if (status !== 0) throw new Error(`kcat ${args.join(' ')}: ${stderr}`);
    return linesOf(stdout);
  }

  await t.test('keys, headers and nulls, on a topic that is created by its first use', async (t) => {
    await kcat(['-P', '-t', 'auto', '-K:', '-Z', '-H', 'trace=7', '-H', 'none'], 'k:v\n:no key\nno value:\n');
    t.strictSame(await kcat(['-C', '-t', 'auto', '-e', '-Z', '-f', '%o|%K|%k|%S|%s|%h\n']), [
      '0|1|k|1|v|trace=7,none=NULL',
      '1|-1|NULL|6|no key|trace=7,none=NULL',
      '2|8|no value|-1|NULL|trace=7,none=NULL',
    ]);
  });

  await t.test('an old librdkafka really compresses with every codec, and reads it back', async (t) => {
    const codecs = Object.keys(Compression);
    const lines = Array.from({ length: 2000 }, (_, n) => `the same old words, time and again, number ${n}`);
    await createTopic(client, 'codecs', { partitions: codecs.length });
    const roundTrip = async (codec, partition) => {
      const place = ['-t', 'codecs', '-p', partition];
      await kcat(['-P', ...place, '-z', codec, '-X', 'enable.idempotence=true'], lines.join('\n'));
      t.strictSame(await kcat(['-C', ...place, '-e', '-X', 'check.crcs=true']), lines, codec);
      const [{ records }] = await fetchPartitions(client, 'codecs', new Map([[partition, 0]]));
      const [largest] = [...batchesOf(records)].sort((a, b) => b.length - a.length);
      t.equal(compression(largest), Compression[codec], `stored as ${codec}`);
    };
    await Promise.all(codecs.map(roundTrip));
  });

  await t.test('two members share the partitions', async (t) => {
    await createTopic(client, 'shared', { partitions: 4 });
    const members = [0, 1].map(() => launch('kcat', [...common, ...asGroup('pair'), '-u', 'shared']));
    t.teardown(() => Promise.all(members.map(({ child, ended }) => child.kill('SIGKILL') && ended)));
    const assigned = ({ stderr }) => {
      const latest = linesOf(stderr).findLast((line) => line.includes('rebalanced')) ?? '';
      return latest.includes('assigned:') ? [...latest.matchAll(/shared \[(\d)]/g)].map(([, index]) => index) : [];
    };
    await until(() => members.every((member) => assigned(member).length === 2));
    for (const partition of [0, 1, 2, 3]) await produceValues(client, 'shared', partition, [String(partition)]);
    await until(() => members.every(({ stdout }) => linesOf(stdout).length >= 2));
    for (const member of members) t.strictSame(linesOf(member.stdout).sort(), assigned(member).sort());
    t.strictSame(members.flatMap(assigned).sort(), ['0', '1', '2', '3']);
  });

  await t.test('a group resumes after kill -9 and a restart with other shards', async (t) => {
    await createTopic(client, 'resumed', { partitions: 3 });
    await kcat(['-P', '-t', 'resumed', '-K:'], 'a:1\nb:2\nc:3\nd:4\n');
    t.strictSame((await kcat([...asGroup('resuming'), '-e', 'resumed'])).sort(), ['1', '2', '3', '4']);
    await kcat(['-P', '-t', 'resumed', '-K:'], 'a:5\nb:6\nc:7\n');
    await broker.kill();
    await broker.start({ shards: 1 });
    t.strictSame((await kcat([...asGroup('resuming'), '-e', 'resumed'])).sort(), ['5', '6', '7']);
  });
});
