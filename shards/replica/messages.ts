/** What replicas of one group send each other. `from` and `to` are incarnations; the link gives the nodes. */
import { call, notice } from '../../ipc/calls/declare.js';
import { bool, int32, records, struct } from '../../ipc/codec/schema.js';
import { raftMessage } from '../raft/messages.js';

const ADDRESS = { group: int32, from: int32, to: int32 };

export const RaftEnvelope = notice('raft', struct({ ...ADDRESS, message: raftMessage }));

/** Part 0 is the snapshot's header, then come runs of entries, and an empty part ends it. The reply is "go on". */
export const snapshotPart = struct({ ...ADDRESS, term: int32, part: int32, bytes: records });
export const SnapshotPart = call('snapshot part', snapshotPart, bool);
