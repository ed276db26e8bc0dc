/** Broker settings, under Kafka's names wherever Kafka has the setting. */
import {
  findSetting,
  flag,
  INT_MAX,
  int,
  LONG_MAX,
  listOf,
  long,
  type Overrides,
  oneOf,
  parseValue,
  type Setting,
  SettingError,
  setting,
  short,
  type Table,
  text,
  type ValuesOf,
} from './setting.js';
import { checkTopicSettings, TOPIC_SETTINGS, type TopicSetting, unitMs } from './topic.js';

const MIB = 2 ** 20;
const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

const CLUSTER = {
  'auto.create.topics.enable': setting(flag, true, 'Creates a topic when a client first asks for it.'),
  'auto.leader.rebalance.enable': setting(flag, true, "Returns leadership to each partition's first replica."),
  'broker.session.timeout.ms': setting(
    int(1),
    9000,
    'How long a node must be unreachable before Metadata leaves it out, and another may take its id.',
  ),
  'default.replication.factor': setting(
    short(1),
    3,
    'Replicas of a topic that names no factor, capped at the number of nodes.',
  ),
  'delete.topic.enable': setting(flag, true, 'Allows topics to be deleted.'),
  'leader.imbalance.check.interval.seconds': setting(
    long(1),
    15,
    'How often leadership is returned to first replicas.',
  ),
  'max.partitions': setting(int(1), 100_000, 'The most partitions that the cluster holds.'),
  'num.partitions': setting(int(1), 1, 'Partitions of a topic that names no count.'),
  'replica.lag.time.max.ms': setting(long(1), 30_000, 'How long a follower may lag and still count as in sync.'),
};

const NETWORK = {
  'connections.max.idle.ms': setting(long(-1), 10 * MINUTE_MS, 'A silent connection is closed after this long.'),
  'connections.max.reauth.ms': setting(long(0), 0, 'How often a client must authenticate again; 0 for never.'),
  'fetch.max.bytes': setting(int(1024), 55 * MIB, 'The most record bytes in one Fetch response.'),
  'max.connections': setting(int(0), 20_000, 'The most client connections to one node.'),
  'max.connections.per.ip': setting(int(0), INT_MAX, 'The most client connections from one address.'),
  'max.incremental.fetch.session.cache.slots': setting(int(0), 1000, 'The most fetch sessions on one node.'),
  'max.request.partition.size.limit': setting(
    int(1),
    2000,
    'The most partitions in one DescribeTopicPartitions response.',
  ),
  'socket.request.max.bytes': setting(int(1), 100 * MIB, 'The largest request.'),
};

const SECURITY = {
  'allow.everyone.if.no.acl.found': setting(flag, false, 'Opens a resource that no ACL names to every user.'),
  'quota.window.num': setting(int(1), 11, 'The number of windows over which a quota is averaged.'),
  'quota.window.size.seconds': setting(int(1), 1, 'The length of one quota window.'),
  'super.users': setting(text, '', 'Principals that ACLs do not bind, separated by semicolons.'),
};

const LOGS = {
  'log.cleaner.backoff.ms': setting(long(0), 15_000, 'How often logs are checked for compaction.'),
  'log.cleaner.dedupe.buffer.size': setting(long(1), 128 * MIB, 'The most memory for the keys of one compaction pass.'),
  'log.cleaner.enable': setting(flag, true, 'Allows compaction.'),
  'log.retention.check.interval.ms': setting(long(1), 5 * MINUTE_MS, 'How often retention is applied.'),
  'producer.id.expiration.check.interval.ms': setting(
    int(1),
    10 * MINUTE_MS,
    'How often idle producers are looked for.',
  ),
  'producer.id.expiration.ms': setting(int(1), DAY_MS, 'How long a partition remembers an idle producer.'),
  'remote.log.storage.system.enable': setting(flag, false, 'Set by --tiered-storage. Lets topics be tiered.'),
  'remote.log.manager.task.interval.ms': setting(
    long(1),
    30_000,
    "The longest that a tiered partition's records wait for their upload to begin.",
  ),
  'remote.log.cache.bytes': setting(long(0), 2 ** 30, 'Disk space for data read back from the bucket; 0 for none.'),
  'remote.log.scrub.interval.ms': setting(long(1), DAY_MS, "How often each partition's objects are checked."),
};

const GROUPS = {
  'group.consumer.assignors': setting(
    listOf(oneOf('uniform', 'range')),
    'uniform,range',
    'Assignors of the consumer protocol; the first is the default.',
  ),
  'group.consumer.heartbeat.interval.ms': setting(
    int(1),
    5000,
    'How often members of the consumer protocol are told to call.',
  ),
  'group.consumer.max.size': setting(int(1), 10_000, 'The most members of a group on the consumer protocol.'),
  'group.consumer.migration.policy': setting(
    oneOf('bidirectional', 'upgrade', 'downgrade', 'disabled'),
    'bidirectional',
    'The directions in which a live group may change protocol.',
  ),
  'group.consumer.session.timeout.ms': setting(
    int(1),
    45_000,
    'A silent member of the consumer protocol is removed after this long.',
  ),
  'group.coordinator.max.bytes': setting(
    long(1),
    64 * MIB,
    'The most memory for the groups and offsets of one partition of __consumer_offsets.',
  ),
  'group.coordinator.max.groups': setting(int(1), 20_000, 'The most groups in one partition of __consumer_offsets.'),
  'group.initial.rebalance.delay.ms': setting(int(0), 0, 'How long an empty group waits for more members.'),
  'group.max.session.timeout.ms': setting(
    int(1),
    30 * MINUTE_MS,
    'The longest session that a classic member may ask for.',
  ),
  'group.max.size': setting(int(1), 10_000, 'The most members of a classic group.'),
  'group.min.session.timeout.ms': setting(int(0), 6000, 'The shortest session that a classic member may ask for.'),
  'offset.metadata.max.bytes': setting(int(0), 4096, 'The longest note on a committed offset.'),
  'offsets.commit.timeout.ms': setting(int(1), 5000, 'How long an offset commit waits for its replicas.'),
  'offsets.retention.check.interval.ms': setting(long(1), 10 * MINUTE_MS, 'How often expired offsets are looked for.'),
  'offsets.retention.minutes': setting(int(1), 10_080, "How long an empty group's offsets are kept."),
  'offsets.topic.num.partitions': setting(int(1), 50, 'Partitions of __consumer_offsets, fixed at its creation.'),
  'offsets.topic.replication.factor': setting(short(1), 3, 'Replicas that __consumer_offsets grows to as nodes join.'),
};

const TRANSACTIONS = {
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': setting(
    int(1),
    10_000,
    'How often overdue transactions are looked for.',
  ),
  'transaction.max.timeout.ms': setting(
    int(1),
    15 * MINUTE_MS,
    'The longest transaction timeout that a producer may ask for.',
  ),
  'transaction.remove.expired.transaction.cleanup.interval.ms': setting(
    int(1),
    60 * MINUTE_MS,
    'How often idle transactional ids are looked for.',
  ),
  'transaction.state.log.num.partitions': setting(
    int(1),
    50,
    'Partitions of __transaction_state, fixed at its creation.',
  ),
  'transaction.state.log.replication.factor': setting(
    short(1),
    3,
    'Replicas that __transaction_state grows to as nodes join.',
  ),
  'transactional.id.expiration.ms': setting(int(1), 7 * DAY_MS, 'How long an idle transactional id is kept.'),
};

const ignoredThreads = (fallback: number): Setting<number> => setting(int(1), fallback, 'No effect: see --shards.');
const ignoredRate = setting(long(0), LONG_MAX, "No effect: a replica's catching up is paced by the leader.");

/** What stock Kafka configuration files and tools set, and Millrace has no use for. */
const IGNORED = {
  'follower.replication.throttled.rate': ignoredRate,
  'leader.replication.throttled.rate': ignoredRate,
  'num.io.threads': ignoredThreads(8),
  'num.network.threads': ignoredThreads(3),
  'num.recovery.threads.per.data.dir': ignoredThreads(1),
  'num.replica.fetchers': ignoredThreads(1),
  'replica.alter.log.dirs.io.max.bytes.per.second': ignoredRate,
  'socket.receive.buffer.bytes': setting(int(-1), -1, 'No effect: the system sizes socket buffers.'),
  'socket.send.buffer.bytes': setting(int(-1), -1, 'No effect: the system sizes socket buffers.'),
  'transaction.state.log.min.isr': setting(int(1), 2, 'No effect: transaction state is written to a majority.'),
};

const OWN = { ...CLUSTER, ...NETWORK, ...SECURITY, ...LOGS, ...GROUPS, ...TRANSACTIONS, ...IGNORED };

function defaultFor(name: string, declared: TopicSetting, synonym: string): Setting {
  const description = `The default of ${name}. ${declared.description}`;
  if (unitMs(synonym) === 1) return { ...declared, description };
  const min = declared.parse('-1') === undefined ? Number(declared.parse('0') === undefined) : -1;
  return setting(int(min), Number(declared.fallback) / unitMs(synonym), description);
}

/** The broker settings that are defaults of topic settings. Read their effect from `topic.settings`. */
export const TOPIC_DEFAULTS: Table = Object.fromEntries(
  Object.entries<TopicSetting>(TOPIC_SETTINGS).flatMap(([name, declared]) =>
    declared.synonyms.map((synonym) => [synonym, defaultFor(name, declared, synonym)]),
  ),
);

export const BROKER_SETTINGS: Table = { ...OWN, ...TOPIC_DEFAULTS };

/** Plain data, so that it can be handed to a worker. */
export type BrokerSettings = ValuesOf<typeof OWN> & {
  /** What the operator set, as text. */
  readonly given: Overrides;
};

/** Whether a setting can be changed on a running cluster. */
export function isDynamic(name: string): boolean {
  return Object.hasOwn(TOPIC_DEFAULTS, name) || Object.hasOwn(IGNORED, name);
}

/** Throws a SettingError for a wrong name, value or combination. */
export function parseBrokerSettings(given: Overrides = {}): BrokerSettings {
  for (const [name, value] of Object.entries(given))
    parseValue(name, findSetting(BROKER_SETTINGS, 'broker', name), value);
  checkTopicSettings({}, [given]);
  const entries = Object.entries<Setting>(OWN).map(([name, declared]) => [
    name,
    parseValue(name, declared, given[name] ?? declared.fallback),
  ]);
  const settings: BrokerSettings = { ...Object.fromEntries(entries), given };
  if (settings['group.min.session.timeout.ms'] > settings['group.max.session.timeout.ms']) {
    throw new SettingError('group.min.session.timeout.ms must not exceed group.max.session.timeout.ms');
  }
  return settings;
}
