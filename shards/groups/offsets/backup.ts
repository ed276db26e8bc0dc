/** Lets the archive copy committed offsets to the bucket, and bring them back. */
import { call } from '../../../ipc/calls/declare.js';
import { array, bool, type Decoded, int32, int64, string, struct, uuid } from '../../../ipc/codec/schema.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { offsetFields, topicOffsets } from '../../messages/groups.js';
import type { Shard } from '../../runtime/shard.js';
import type { Coordinator } from '../coordinator.js';

export const GroupOffsetsType = struct({
  groupId: string,
  topics: array(struct({ topicId: uuid, partitions: array(struct(offsetFields)) })),
});
export type GroupOffsets = Decoded<typeof GroupOffsetsType>;

/** `version` is -1 unless the shard leads `raftGroup`. `groups` is empty if it is the version that the caller knows. */
export const ExportOffsets = call(
  'groups.export',
  struct({ raftGroup: int32, knownVersion: int64 }),
  struct({ version: int64, groups: array(GroupOffsetsType) }),
);

/** True once they are committed. */
export const ImportOffsets = call(
  'groups.import',
  struct({ raftGroup: int32, groupId: string, topics: topicOffsets }),
  bool,
);

function exportOffsets({ state, view }: Coordinator): GroupOffsets[] {
  return [...state.groups.values()].map(({ id, offsets }) => ({
    groupId: id,
    topics: offsets.list().flatMap(({ firstGroup, partitions }) => {
      const topicId = view.partition(firstGroup)?.topic.id;
      return topicId === undefined ? [] : [{ topicId, partitions }];
    }),
  }));
}

export function serveBackups(shard: Shard, leading: ReadonlyMap<number, Coordinator>): void {
  shard.peerHandlers.onCall(ExportOffsets, ({ raftGroup, knownVersion }) => {
    const coordinator = leading.get(raftGroup);
    const version = shard.replica(raftGroup)?.log.committed;
    if (coordinator === undefined || version === undefined) return { version: -1, groups: [] };
    return { version, groups: version === knownVersion ? [] : exportOffsets(coordinator) };
  });
  shard.peerHandlers.onCall(ImportOffsets, async ({ raftGroup, groupId, topics }) => {
    const command = { kind: 'offsets', groupId, timeMs: shard.clock.now(), expiresMs: -1, topics } as const;
    return (await leading.get(raftGroup)?.writes.propose(command)) === ErrorCode.none;
  });
}
