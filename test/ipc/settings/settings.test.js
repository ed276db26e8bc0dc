import t from 'tap';
import { BROKER_SETTINGS, parseBrokerSettings } from '#ipc/settings/broker.js';
import { checkTopicSettings, resolveTopicSettings, TOPIC_SETTINGS } from '#ipc/settings/topic.js';

t.test('every default passes its own check', async (t) => {
  const refused = [...Object.entries(BROKER_SETTINGS), ...Object.entries(TOPIC_SETTINGS)].filter(
    ([, { parse, fallback }]) => parse(fallback) === undefined,
  );
  t.same(refused, []);
});

t.test('values are typed, and read as Kafka reads them', async (t) => {
  t.has(
    checkTopicSettings({
      'cleanup.policy': 'compact, delete',
      preallocate: 'TRUE',
      'retention.ms': ' -1 ',
      'min.cleanable.dirty.ratio': '1e-2',
    }),
    {
      'cleanup.policy': ['compact', 'delete'],
      preallocate: true,
      'retention.ms': -1,
      'min.cleanable.dirty.ratio': 0.01,
    },
  );
  t.equal(checkTopicSettings({ 'segment.ms': '9223372036854775807' })['segment.ms'], 2 ** 63);
});

t.test('a mistake is named with its cause', async (t) => {
  const mistakes = [
    [{ 'retention.mss': '1' }, '"retention.mss" is not a topic setting; the nearest is retention.ms'],
    [{ constructor: '1' }, '"constructor" is not a topic setting'],
    [{ 'retention.ms': '1.5' }, 'retention.ms must be a whole number from -1 to 9223372036854775807, not "1.5"'],
    [{ 'segment.ms': '9223372036854775808' }, 'segment.ms must be a whole number'],
    [{ 'segment.bytes': '' }, 'segment.bytes must be a whole number'],
    [{ 'cleanup.policy': 'delete,\u001b[2J' }, 'one of compact, delete, not "delete,\\u001b[2J"'],
    [{ 'min.compaction.lag.ms': '2', 'max.compaction.lag.ms': '1' }, 'must not exceed max.compaction.lag.ms'],
    [
      { 'remote.storage.enable': 'true', 'retention.ms': '5', 'local.retention.ms': '-1' },
      'must not outlast retention.ms',
    ],
  ];
  for (const [overrides, message] of mistakes)
    t.throws(() => checkTopicSettings(overrides), { name: 'SettingError', message });
  t.throws(() => parseBrokerSettings({ 'num.partition': '3' }), { message: 'the nearest is num.partitions' });
  t.throws(() => parseBrokerSettings({ 'log.roll.hours': '0' }), {
    message: 'log.roll.hours must be a whole number from 1',
  });
});

t.test('a topic outranks the broker, and a finer unit a coarser one', async (t) => {
  const retentionMs = (overrides, ...layers) => resolveTopicSettings(overrides, layers)['retention.ms'];
  t.equal(retentionMs({}), 604_800_000);
  t.equal(retentionMs({}, { 'log.retention.hours': '2' }), 7_200_000);
  t.equal(retentionMs({}, { 'log.retention.hours': '-1' }), -1);
  t.equal(retentionMs({}, { 'log.retention.hours': '2' }, { 'log.retention.minutes': '1' }), 60_000);
  t.equal(retentionMs({}, { 'log.retention.ms': '1' }, { 'log.retention.ms': '2' }), 1);
  t.equal(retentionMs({ 'retention.ms': '3' }, { 'log.retention.ms': '1' }), 3);
});
