/** The replicated state of one partition of __consumer_offsets. */
import type { Decoded } from '../../../ipc/codec/schema.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { defineMachine } from '../../machines/definition.js';
import { MachineId } from '../../machines/ids.js';
import type { MachineOf } from '../../machines/machine.js';
import { hasEnded, NO_SERIAL } from '../../transactions/serial.js';
import { OffsetTable } from './offset-table.js';
import { type Applied, command, snapshot } from './records.js';
import { StoredGroup } from './stored-group.js';

/** What fences a transactional producer's late commits and markers. */
interface Producer {
  readonly producerId: number;
  producerEpoch: number;
  /** Of the last transaction that ended. */
  serial: number;
  timeMs: number;
  /** Those for which its open transaction holds offsets. */
  readonly groups: Set<StoredGroup>;
}

export class GroupsState {
  readonly groups = new Map<string, StoredGroup>();
  readonly producers = new Map<number, Producer>();
  /** Counts commits, to tell which of two came later. */
  sequence = 0;
  /** An estimate of the memory that the groups take. */
  bytes = 0;

  /** Creates the group if need be. */
  change(groupId: string, action: (group: StoredGroup) => void): void {
    let group = this.groups.get(groupId);
    if (group === undefined) {
      group = new StoredGroup(groupId);
      this.groups.set(groupId, group);
    } else this.bytes -= group.bytes;
    action(group);
    this.bytes += group.bytes;
  }

  producer(producerId: number): Producer {
    const producer = this.producers.get(producerId) ?? {
      producerId,
      producerEpoch: -1,
      serial: NO_SERIAL,
      timeMs: 0,
      groups: new Set(),
    };
    this.producers.set(producerId, producer);
    return producer;
  }

  pendingOffsets(group: StoredGroup, producerId: number): OffsetTable {
    const table = group.pending.get(producerId) ?? new OffsetTable();
    group.pending.set(producerId, table);
    this.producer(producerId).groups.add(group);
    return table;
  }
}

function applyOffsets(
  state: GroupsState,
  { groupId, timeMs, expiresMs, producer, topics }: Applied<'offsets'>,
): ErrorCode {
  if (producer !== null) {
    const known = state.producer(producer.producerId);
    if (producer.producerEpoch < known.producerEpoch) return ErrorCode.invalidProducerEpoch;
    Object.assign(known, { producerEpoch: producer.producerEpoch, timeMs });
  }
  const sequence = ++state.sequence;
  state.change(groupId, (group) => {
    const table = producer === null ? group.offsets : state.pendingOffsets(group, producer.producerId);
    for (const { name, firstGroup, partitions } of topics) {
      for (const { partitionIndex, committedOffset, committedLeaderEpoch, metadata } of partitions) {
        table.put(name, firstGroup, {
          partitionIndex,
          committedOffset,
          committedLeaderEpoch,
          metadata,
          timeMs,
          expiresMs,
          sequence,
        });
      }
    }
  });
  return ErrorCode.none;
}

function applyMarker(
  state: GroupsState,
  { producerId, producerEpoch, serial, commit, timeMs }: Applied<'marker'>,
): ErrorCode {
  const producer = state.producer(producerId);
  if (producerEpoch < producer.producerEpoch || hasEnded(serial, producer.serial)) return ErrorCode.none;
  Object.assign(producer, { producerEpoch, serial, timeMs });
  for (const { id } of producer.groups) {
    state.change(id, (group) => {
      if (commit) group.offsets.putAll(state.pendingOffsets(group, producerId).list());
      group.pending.delete(producerId);
    });
  }
  producer.groups.clear();
  return ErrorCode.none;
}

function removeGroup(state: GroupsState, { groupId, onlyIfUnused }: Applied<'groupRemoved'>): void {
  const group = state.groups.get(groupId);
  if (group === undefined || (onlyIfUnused && !group.isUnused)) return;
  for (const producerId of group.pending.keys()) state.producer(producerId).groups.delete(group);
  state.groups.delete(groupId);
  state.bytes -= group.bytes;
}

export function isExpired(producer: Producer, beforeMs: number): boolean {
  return producer.timeMs < beforeMs && producer.groups.size === 0;
}

function apply(state: GroupsState, applied: Decoded<typeof command>): ErrorCode {
  switch (applied.kind) {
    case 'offsets':
      return applyOffsets(state, applied);
    case 'marker':
      return applyMarker(state, applied);
    case 'membership':
      state.change(applied.groupId, (group) => group.update(applied));
      break;
    case 'offsetsRemoved':
      if (!state.groups.has(applied.groupId)) break;
      state.change(applied.groupId, ({ offsets }) => {
        for (const { name, partitionIndexes } of applied.topics)
          offsets.remove(name, partitionIndexes, applied.sequence);
      });
      break;
    case 'groupRemoved':
      removeGroup(state, applied);
      break;
    case 'producersExpired':
      for (const [id, producer] of state.producers)
        if (isExpired(producer, applied.beforeMs)) state.producers.delete(id);
      break;
  }
  return ErrorCode.none;
}

export const groupsMachine = defineMachine({
  id: MachineId.groups,
  command,
  snapshot,
  create: () => new GroupsState(),
  apply,
  save: ({ sequence, groups, producers }) => ({
    sequence,
    producers: [...producers.values()],
    groups: [...groups.values()].map(({ id, header, members, patterns, offsets, pending }) => ({
      id,
      header,
      patterns,
      members: [...members.values()],
      offsets: offsets.list(),
      pending: [...pending].map(([producerId, table]) => ({ producerId, offsets: table.list() })),
    })),
  }),
  load({ sequence, groups, producers }) {
    const state = new GroupsState();
    state.sequence = sequence;
    for (const producer of producers) Object.assign(state.producer(producer.producerId), producer);
    for (const saved of groups) {
      state.change(saved.id, (group) => {
        group.update({ ...saved, removed: [] });
        group.offsets.putAll(saved.offsets);
        for (const { producerId, offsets } of saved.pending) state.pendingOffsets(group, producerId).putAll(offsets);
      });
    }
    return state;
  },
});

export type GroupsMachine = MachineOf<typeof groupsMachine>;
