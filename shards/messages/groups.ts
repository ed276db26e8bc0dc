/** What is asked of a group coordinator. `raftGroup` names the partition of __consumer_offsets that is meant. */
import { call } from '../../ipc/calls/declare.js';
import {
  type AnyType,
  allVersions,
  bool,
  type Decoded,
  int16,
  int32,
  int64,
  string,
  struct,
} from '../../ipc/codec/schema.js';
import { ConsumerGroupDescribe } from '../../ipc/kafka/apis/consumer-group-describe.js';
import { ConsumerGroupHeartbeat } from '../../ipc/kafka/apis/consumer-group-heartbeat.js';
import { DescribeGroups } from '../../ipc/kafka/apis/describe-groups.js';
import { Heartbeat } from '../../ipc/kafka/apis/heartbeat.js';
import { JoinGroup } from '../../ipc/kafka/apis/join-group.js';
import { LeaveGroup } from '../../ipc/kafka/apis/leave-group.js';
import { ListGroups } from '../../ipc/kafka/apis/list-groups.js';
import { SyncGroup } from '../../ipc/kafka/apis/sync-group.js';
import {
  errorCode,
  errorMessage,
  flag,
  int32s,
  list,
  maybeInt32,
  maybeInt64,
  strings,
  text,
} from '../../ipc/kafka/fields.js';

const address = { raftGroup: int32, groupId: string };
const client = { version: int16, clientId: string, clientHost: string };
const outcome = struct({ errorCode, errorMessage });

export type Client = Decoded<ReturnType<typeof struct<typeof client>>>;

/** A Kafka request that the coordinator answers whole. */
function forwarded<Q extends AnyType, R extends AnyType>(api: { name: string; request: Q; response: R }) {
  const request = allVersions<Q['out'], Q['in']>(api.request);
  return call(
    `groups.${api.name}`,
    struct({ ...address, ...client, request }),
    allVersions<R['out'], R['in']>(api.response),
  );
}

/** The epochs with which a member of the consumer protocol joins, leaves, or leaves to come back as a static member. */
export const MemberEpoch = { joining: 0, leaving: -1, away: -2 } as const;

export const Join = forwarded(JoinGroup);
export const Sync = forwarded(SyncGroup);
/** Answers once the coordinator has stored what all earlier requests changed. */
export const AwaitStored = call('groups.await-stored', struct(address), outcome);
export const ClassicHeartbeat = forwarded(Heartbeat);
export const Leave = forwarded(LeaveGroup);

/** The topics that a regular expression matched, in a view whose next Raft group was `horizon`. */
export const patternMatches = struct({ pattern: string, topics: strings, horizon: int32 });

/**
 * The gateway matches patterns, since it knows what the client may see. A reply with an `unmatched` pattern has
 * changed nothing, and asks for the same call again with `matches`.
 */
export const ConsumerHeartbeat = call(
  'groups.ConsumerGroupHeartbeat',
  struct({
    ...address,
    ...client,
    request: allVersions(ConsumerGroupHeartbeat.request),
    matches: patternMatches.nullable(),
  }),
  struct({
    errorCode,
    errorMessage,
    unmatched: string.nullable(),
    response: allVersions(ConsumerGroupHeartbeat.response).nullable(),
  }),
);

export const DescribeClassic = call(
  'groups.describeClassic',
  struct(address),
  struct({ errorCode, errorMessage, described: allVersions(DescribeGroups.response).nullable() }),
);

export const DescribeConsumers = call(
  'groups.describeConsumers',
  struct(address),
  struct({ errorCode, errorMessage, described: allVersions(ConsumerGroupDescribe.response).nullable() }),
);

/** The groups of every partition that the shard leads. An error says that some may be missing. */
export const List = call('groups.list', struct({}), allVersions(ListGroups.response));

export const DeleteGroup = call('groups.delete', struct(address), outcome);

export const offsetFields = {
  partitionIndex: int32,
  committedOffset: maybeInt64,
  committedLeaderEpoch: maybeInt32,
  metadata: text,
};

/** `firstGroup` is the Raft group of the topic's first partition. It tells a topic from a deleted one of its name. */
export const topicOffsets = list({ name: string, firstGroup: int32, partitions: list(offsetFields) });
export const topicPartitions = list({ name: string, partitionIndexes: int32s });

const commit = {
  ...address,
  version: int16,
  generation: int32,
  memberId: string,
  instanceId: string.nullable(),
  topics: topicOffsets,
};

export const CommitOffsets = call('groups.commit', struct({ ...commit, retentionMs: maybeInt64 }), outcome);

export const CommitInTransaction = call(
  'groups.commitInTransaction',
  struct({ ...commit, transactionalId: string, producerId: int64, producerEpoch: int16 }),
  outcome,
);

/** Null topics ask for all. Otherwise the reply has the topics and partitions of the request, in its order. */
export const FetchOffsets = call(
  'groups.fetchOffsets',
  struct({
    ...address,
    memberId: string.nullable(),
    memberEpoch: maybeInt32,
    requireStable: flag,
    topics: topicPartitions.nullable(),
  }),
  struct({ errorCode, topics: list({ name: string, partitions: list({ ...offsetFields, errorCode }) }) }),
);

/** `subscribed` names the topics that were left alone, because the group still reads them. */
export const DeleteOffsets = call(
  'groups.deleteOffsets',
  struct({ ...address, topics: topicPartitions }),
  struct({ errorCode, subscribed: strings }),
);

/** A transaction's marker for a partition of __consumer_offsets. It goes between shards, and may be repeated. */
export const MarkOffsets = call(
  'groups.mark',
  struct({ group: int32, producerId: int64, producerEpoch: int16, serial: int32, commit: bool }),
  outcome,
);

/** A call's request as its handler takes it, and its reply as the handler gives it. */
export type Taken<C extends { request: { read(reader: never): unknown } }> = ReturnType<C['request']['read']>;
export type Given<C extends { reply: { encode(value: never): Buffer } }> = Parameters<C['reply']['encode']>[0];
