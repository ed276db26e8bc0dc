/** The stored form of groups: the commands in the log, and the snapshot. */
import { EMPTY } from '../../../ipc/codec/bytes.js';
import {
  array,
  bool,
  bytes,
  type Decoded,
  type Encodable,
  int16,
  int32,
  int64,
  string,
  struct,
  union,
} from '../../../ipc/codec/schema.js';
import { flag, int32s, list, maybeInt64, strings } from '../../../ipc/kafka/fields.js';
import { offsetFields, patternMatches, topicOffsets, topicPartitions } from '../../messages/groups.js';

const protocols = list({ name: string, metadata: bytes });
const identity = {
  id: string,
  instanceId: string.nullable(),
  clientId: string,
  clientHost: string,
  rebalanceTimeoutMs: int32,
};

/** In the consumer protocol a partition is known by its Raft group, a number that no other partition ever has. */
export const memberRecord = union({
  classic: struct({ ...identity, sessionTimeoutMs: int32, protocols, assignment: bytes.or(EMPTY) }),
  consumer: struct({
    ...identity,
    rackId: string.nullable(),
    topics: strings,
    pattern: string.nullable(),
    assignor: string.nullable(),
    epoch: int32,
    previousEpoch: int32,
    /** The epoch at which it last gained a partition. */
    gainedEpoch: int32,
    target: int32s,
    assigned: int32s,
    /** Taken away, and not yet given up. */
    revoking: int32s,
    /** Set for a member that still speaks the classic protocol. */
    classic: struct({ sessionTimeoutMs: int32, protocols }).nullable(),
  }),
});

/** `epoch` is what the classic protocol calls the generation. A group that never had a member has no protocol type. */
const common = { epoch: int32, protocolType: string.nullable(), changedMs: int64 };

const header = union({
  classic: struct({ ...common, protocolName: string.nullable(), leaderId: string.nullable(), rebalancing: bool }),
  /** `horizon` is the next Raft group of the view from which partitions were last assigned. */
  consumer: struct({ ...common, horizon: int32 }),
});

const producer = { producerId: int64, producerEpoch: int16 };

export const command = union({
  /** A header of the other protocol removes all earlier members. Null patterns are unchanged. */
  membership: struct({
    groupId: string,
    header,
    members: array(memberRecord),
    removed: strings,
    patterns: array(patternMatches).nullable(),
  }),
  /** Offsets with a producer stay pending until its marker. */
  offsets: struct({
    groupId: string,
    timeMs: int64,
    expiresMs: maybeInt64,
    producer: struct(producer).nullable(),
    topics: topicOffsets,
  }),
  marker: struct({ ...producer, serial: int32, commit: bool, timeMs: int64 }),
  /** Spares offsets committed after `sequence`, which whoever decided on the removal had not seen. */
  offsetsRemoved: struct({ groupId: string, sequence: int64, topics: topicPartitions }),
  groupRemoved: struct({ groupId: string, onlyIfUnused: flag }),
  producersExpired: struct({ beforeMs: int64 }),
});

const storedOffset = struct({ ...offsetFields, timeMs: int64, expiresMs: int64, sequence: int64 });
const storedTopics = list({ name: string, firstGroup: int32, partitions: array(storedOffset) });

export const snapshot = struct({
  sequence: int64,
  groups: list({
    id: string,
    header,
    members: array(memberRecord),
    patterns: array(patternMatches),
    offsets: storedTopics,
    pending: list({ producerId: int64, offsets: storedTopics }),
  }),
  producers: list({ ...producer, serial: int32, timeMs: int64 }),
});

export type Command = Encodable<typeof command>;
export type Applied<Kind extends Command['kind']> = Extract<Decoded<typeof command>, { kind: Kind }>;
export type Header = Decoded<typeof header>;
export type MemberRecord = Decoded<typeof memberRecord>;
export type ClassicRecord = Extract<MemberRecord, { kind: 'classic' }>;
export type ConsumerRecord = Extract<MemberRecord, { kind: 'consumer' }>;
export type Protocols = Decoded<typeof protocols>;
export type PatternMatches = Decoded<typeof patternMatches>;
export type TopicOffsets = Decoded<typeof topicOffsets>;
export type StoredOffset = Decoded<typeof storedOffset>;
export type StoredTopics = Decoded<typeof storedTopics>;
