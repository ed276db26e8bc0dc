import type { Entry } from '../../storage/log/entry.js';

/** What a group is for. It is stored with the log, so the numbers never change. */
export const GroupKind = { controller: 0, data: 1, consumerGroups: 2, transactions: 3 } as const;
export type GroupKind = (typeof GroupKind)[keyof typeof GroupKind];

/** Something that runs on a replica. `onBatch`, `onCommand` and `onRestored` also run during recovery, before the shard starts. */
export interface Service {
  /**
   * True: this replica leads and has applied everything before, or is a partition's leader that is held up and only
   * reads. False: it has ceased to, and every proposal that was outstanding has been settled. Drop whatever was derived
   * from pending entries. The two always alternate.
   */
  onLeadership?(leading: boolean): void;
  /** After the machines have applied a batch of records, and before its producer is told. This is the hot path. */
  readonly onBatch?: ((entry: Entry) => void) | undefined;
  /** The same for a command, or for one of Raft's own entries. */
  onCommand?(entry: Entry): void;
  /** The machines' states were replaced by a snapshot. */
  onRestored?(): void;
  /** The view's assignment of the group, or its topic's settings, became known or changed. */
  onAssigned?(): void;
  /** The replica is dropped, or the shard stops. */
  onClosed?(): void;
}
