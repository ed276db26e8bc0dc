/** The stored and transferred forms of a log's state. */
import { codec } from '../../ipc/codec/compile.js';
import { DecodeError } from '../../ipc/codec/reader.js';
import { array, bytes, type Decoded, int8, int32, string, struct, uuid } from '../../ipc/codec/schema.js';
import { checkedBody, withChecksum } from '../checksummed.js';
import { KAFKA_ZERO, kafkaOffset, raftOffset, toRaft } from '../offsets.js';
import { segmentState } from '../segments/format.js';
import { DEFAULT_SETTINGS } from './history.js';
import { termStart } from './terms.js';
import { hiddenRun } from './translator.js';
import type { LogIdentity, Origin } from './types.js';

/** Everything up to `committed`. Replicas hand it to each other. */
const snapshot = struct({
  committed: raftOffset,
  kafkaStart: kafkaOffset,
  terms: array(termStart),
  hidden: array(hiddenRun),
  segments: array(segmentState),
  /** Null until the first checkpoint. */
  owner: bytes.nullable(),
});
export type Snapshot = Decoded<typeof snapshot>;

const ballot = struct({ term: int32, vote: struct({ node: int32, incarnation: int32 }).nullable() });

const logState = struct({
  identity: struct({ group: int32, incarnation: int32, kind: int8, topic: string, topicId: uuid, partition: int32 }),
  ballot,
  snapshot,
  pending: array(bytes),
  segmentBytes: int32,
});
export type LogState = Decoded<typeof logState>;

const snapshotCodec = codec(snapshot);
export const ballotCodec = codec(ballot);
export const stateCodec = codec(logState);
export const segmentBytesCodec = codec(int32);
export const truncationCodec = codec(raftOffset);

/** A snapshot in transit has a checksum, since its receiver stores it before any state machine has read it. */
export function encodeSnapshot(value: Snapshot): Buffer {
  return withChecksum(snapshotCodec.encode(value), 'snapshot');
}

export function decodeSnapshot(header: Buffer): Snapshot {
  const body = checkedBody(header, 'snapshot');
  if (!body) throw new DecodeError('the snapshot is damaged');
  return snapshotCodec.decode(body);
}

export function firstState(identity: LogIdentity, origin: Origin | null): LogState {
  const { startOffset = KAFKA_ZERO, endOffset = KAFKA_ZERO, term = 0 } = origin ?? {};
  const terms = endOffset > 0 ? [{ term, raft: toRaft(KAFKA_ZERO, 0), kafka: endOffset }] : [];
  return {
    identity,
    ballot: { term, vote: null },
    snapshot: {
      committed: toRaft(endOffset, 0),
      kafkaStart: startOffset,
      terms,
      hidden: [],
      segments: [],
      owner: null,
    },
    pending: [],
    segmentBytes: DEFAULT_SETTINGS.segmentBytes,
  };
}
