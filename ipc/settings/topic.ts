/** Kafka's topic settings, and the broker settings that give them their defaults. */
import {
  findSetting,
  flag,
  int,
  type Kind,
  LONG_MAX,
  listOf,
  long,
  type Overrides,
  oneOf,
  parseValue,
  ratio,
  type Setting,
  SettingError,
  setting,
  text,
  unreadList,
  type ValuesOf,
} from './setting.js';

export interface TopicSetting<Value = unknown> extends Setting<Value> {
  /** The broker settings that stand in when the topic is silent, strongest first. */
  readonly synonyms: readonly string[];
}

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const ALWAYS_FLUSHED = 'No effect: every write is flushed before it is acknowledged.';
const UNUSED = 'No effect; accepted so that tools written for Kafka work.';

function topic<Value>(
  kind: Kind<Value>,
  fallback: string | number | boolean,
  description: string,
  ...synonyms: string[]
): TopicSetting<Value> {
  return { ...setting(kind, fallback, description), synonyms };
}

export const TOPIC_SETTINGS = {
  'cleanup.policy': topic(
    listOf(oneOf('compact', 'delete')),
    'delete',
    'Whether old records go by age and size, by key, or both.',
    'log.cleanup.policy',
  ),
  'compression.gzip.level': topic(int(-1, 9), -1, UNUSED, 'compression.gzip.level'),
  'compression.lz4.level': topic(int(1, 17), 9, UNUSED, 'compression.lz4.level'),
  'compression.type': topic(
    oneOf('producer', 'uncompressed', 'gzip', 'snappy', 'lz4', 'zstd'),
    'producer',
    'The codec of stored batches. Any but `producer` makes the leader recompress those that differ.',
    'compression.type',
  ),
  'compression.zstd.level': topic(int(-131072, 22), 3, UNUSED, 'compression.zstd.level'),
  'delete.retention.ms': topic(
    long(0),
    DAY_MS,
    'How long compaction keeps a tombstone.',
    'log.cleaner.delete.retention.ms',
  ),
  'file.delete.delay.ms': topic(
    long(0),
    60_000,
    'No effect: a file goes as soon as its last reader has finished.',
    'log.segment.delete.delay.ms',
  ),
  'flush.messages': topic(long(1), LONG_MAX, ALWAYS_FLUSHED, 'log.flush.interval.messages'),
  'flush.ms': topic(long(0), LONG_MAX, ALWAYS_FLUSHED, 'log.flush.interval.ms', 'log.flush.scheduler.interval.ms'),
  'follower.replication.throttled.replicas': topic(unreadList, '', UNUSED),
  'index.interval.bytes': topic(int(0), 4096, UNUSED, 'log.index.interval.bytes'),
  'leader.replication.throttled.replicas': topic(unreadList, '', UNUSED),
  'local.retention.bytes': topic(
    long(-2),
    -2,
    'Bytes of a tiered partition kept on local disk; -2 follows retention.bytes.',
    'log.local.retention.bytes',
  ),
  'local.retention.ms': topic(
    long(-2),
    -2,
    'How long tiered records stay on local disk; -2 follows retention.ms.',
    'log.local.retention.ms',
  ),
  'max.compaction.lag.ms': topic(
    long(1),
    LONG_MAX,
    'The longest that a record waits to be considered for compaction.',
    'log.cleaner.max.compaction.lag.ms',
  ),
  'max.message.bytes': topic(
    int(0),
    1_048_588,
    'The largest batch accepted, as sent. None may exceed 101 MiB.',
    'message.max.bytes',
  ),
  'message.downconversion.enable': topic(flag, true, UNUSED, 'log.message.downconversion.enable'),
  'message.format.version': topic(
    text,
    '3.0-IV1',
    'No effect: only record format 2 is stored.',
    'log.message.format.version',
  ),
  'message.timestamp.after.max.ms': topic(
    long(0),
    HOUR_MS,
    "How far a record's time may lie ahead of the broker's.",
    'log.message.timestamp.after.max.ms',
  ),
  'message.timestamp.before.max.ms': topic(
    long(0),
    LONG_MAX,
    "How far a record's time may lie behind the broker's.",
    'log.message.timestamp.before.max.ms',
  ),
  'message.timestamp.difference.max.ms': topic(
    long(0),
    LONG_MAX,
    'No effect: use the "after" and "before" limits that replaced it.',
    'log.message.timestamp.difference.max.ms',
  ),
  'message.timestamp.type': topic(
    oneOf('CreateTime', 'LogAppendTime'),
    'CreateTime',
    "Whether records carry the producer's time or the broker's.",
    'log.message.timestamp.type',
  ),
  'min.cleanable.dirty.ratio': topic(
    ratio,
    0.5,
    'The share of a log that must be new before it is compacted again.',
    'log.cleaner.min.cleanable.ratio',
  ),
  'min.compaction.lag.ms': topic(
    long(0),
    0,
    'How long a record is safe from compaction.',
    'log.cleaner.min.compaction.lag.ms',
  ),
  'min.insync.replicas': topic(
    int(1),
    1,
    'Writes are refused with fewer replicas in sync. It counts as at most the replication factor, and a majority is always needed.',
    'min.insync.replicas',
  ),
  preallocate: topic(flag, false, UNUSED, 'log.preallocate'),
  'remote.log.copy.disable': topic(flag, false, 'Stops uploads, while what is in the bucket stays readable.'),
  'remote.log.delete.on.disable': topic(
    flag,
    false,
    'Allows remote.storage.enable to be turned off, which deletes what is in the bucket.',
  ),
  'remote.storage.enable': topic(flag, false, 'Uploads the topic to the store named by --tiered-storage.'),
  'retention.bytes': topic(long(-1), -1, 'Bytes kept per partition; -1 for no limit.', 'log.retention.bytes'),
  'retention.ms': topic(
    long(-1),
    7 * DAY_MS,
    'How long records are kept; -1 for ever.',
    'log.retention.ms',
    'log.retention.minutes',
    'log.retention.hours',
  ),
  'segment.bytes': topic(int(14), 2 ** 30, 'The size at which a segment is sealed.', 'log.segment.bytes'),
  'segment.index.bytes': topic(int(4), 10 * 2 ** 20, UNUSED, 'log.index.size.max.bytes'),
  'segment.jitter.ms': topic(long(0), 0, UNUSED, 'log.roll.jitter.ms', 'log.roll.jitter.hours'),
  'segment.ms': topic(long(1), 7 * DAY_MS, 'The age at which a segment is sealed.', 'log.roll.ms', 'log.roll.hours'),
  'unclean.leader.election.enable': topic(
    flag,
    false,
    'No effect: a replica that lacks acknowledged records never leads.',
    'unclean.leader.election.enable',
  ),
} as const;

export type TopicSettings = ValuesOf<typeof TOPIC_SETTINGS>;

/** Milliseconds in one unit of a broker setting such as `log.retention.hours`; 1 for any other. */
export function unitMs(name: string): number {
  if (name.endsWith('.hours')) return HOUR_MS;
  return name.endsWith('.minutes') ? 60_000 : 1;
}

/** One place that gives a setting a value. `layer` indexes the broker layers; a topic's own override is -1. */
export interface Source {
  readonly name: string;
  readonly value: string;
  readonly layer: number;
}

/** Every explicit value of a topic setting, strongest first. `layers` hold broker settings, strongest first. */
export function sourcesOf(name: string, overrides: Overrides, layers: readonly Overrides[]): Source[] {
  const own = overrides[name];
  const sources: Source[] = own === undefined ? [] : [{ name, value: own, layer: -1 }];
  for (const synonym of findSetting(TOPIC_SETTINGS, 'topic', name).synonyms) {
    layers.forEach((given, layer) => {
      const value = given[synonym];
      if (value !== undefined) sources.push({ name: synonym, value, layer });
    });
  }
  return sources;
}

/** A source's value in the topic setting's own unit. */
export function textOf({ name, value }: Source): string {
  if (unitMs(name) === 1) return value.trim();
  return Number(value) < 0 ? '-1' : String(Number(value) * unitMs(name));
}

/** Names that this program does not know, which a newer node may have stored, are passed over. */
export function resolveTopicSettings(overrides: Overrides = {}, layers: readonly Overrides[] = []): TopicSettings {
  const entries = Object.entries<TopicSetting>(TOPIC_SETTINGS).map(([name, declared]) => {
    const [source] = sourcesOf(name, overrides, layers);
    return [name, parseValue(name, declared, source === undefined ? declared.fallback : textOf(source))];
  });
  return Object.fromEntries(entries);
}

function checkLocalRetention(settings: TopicSettings, unit: 'ms' | 'bytes'): void {
  const [local, total] = [settings[`local.retention.${unit}`], settings[`retention.${unit}`]];
  if (settings['remote.storage.enable'] && total >= 0 && (local === -1 || local > total)) {
    throw new SettingError(`local.retention.${unit} (${local}) must not outlast retention.${unit} (${total})`);
  }
}

/** Resolves what a user asks for. Throws a SettingError for a wrong name, value or combination. */
export function checkTopicSettings(overrides: Overrides, layers: readonly Overrides[] = []): TopicSettings {
  for (const name of Object.keys(overrides)) findSetting(TOPIC_SETTINGS, 'topic', name);
  const settings = resolveTopicSettings(overrides, layers);
  if (settings['min.compaction.lag.ms'] > settings['max.compaction.lag.ms']) {
    throw new SettingError('min.compaction.lag.ms must not exceed max.compaction.lag.ms');
  }
  checkLocalRetention(settings, 'ms');
  checkLocalRetention(settings, 'bytes');
  return settings;
}
