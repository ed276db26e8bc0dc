import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { FORMAT_VERSION } from '#ipc/codec/compile.js';
import { spawnBroker } from '../support/broker.js';
import { clientOf, produceValues, readPartition } from '../support/client.js';
import { FIXTURE_SETTINGS, kafkaOf, WRITTEN_ONCE } from './format-sample.js';

const FIXTURES = fileURLToPath(new URL('../fixtures', import.meta.url));
const formats = readdirSync(FIXTURES).filter((name) => name.startsWith('format-'));

t.ok(formats.includes(`format-${FORMAT_VERSION}`), 'scripts/make-format-fixture.js has been run for this format');

for (const format of formats) {
  t.test(`a data directory of ${format} opens, and goes on`, async (t) => {
    const dataDir = t.testdir();
    cpSync(join(FIXTURES, format), dataDir, { recursive: true });
    const broker = await spawnBroker(t, { dataDir, set: FIXTURE_SETTINGS });
    const client = clientOf(t, broker.bootstrap);
    const read = async (topic) => {
      const records = await readPartition(client, topic, 0, { committedOnly: true });
      return records.map(({ offset, value }) => `${offset}=${value}`.trimEnd());
    };
    t.same(await read('plain'), ['2=p2', '3=p3', '4=p4', '5=p5', '6=p6', '7=p7', '8=journalled']);
    t.same(await read('table'), ['1=b1', '2=a2']);
    t.same(await read('ledger'), ['2=commit']);
    t.same(await read('large'), ['0=first', `1=${WRITTEN_ONCE}`]);
    const admin = kafkaOf(broker).admin();
    t.match(await admin.fetchOffsets({ groupId: 'readers' }), [{ topic: 'plain', partitions: [{ offset: '6' }] }]);
    await admin.disconnect();
    t.equal(await produceValues(client, 'plain', 0, ['new']), 9);
  });
}

t.test('the fixture has a batch that was written once', async (t) => {
  const fixture = join(FIXTURES, `format-${FORMAT_VERSION}`);
  const isIn = (folder, text) =>
    readdirSync(join(fixture, folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .some(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text));
  t.same([isIn('journal', '<middle>'), isIn('segments', '<middle>'), isIn('journal', '>>>>')], [false, true, true]);
});
