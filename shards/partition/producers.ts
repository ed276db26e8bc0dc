import type { Clock } from '../../ipc/clock.js';
import * as batch from '../../ipc/records/batch.js';
import { advance, earlier, type KafkaOffset } from '../../storage/offsets.js';
import { NO_OFFSET } from '../../storage/records/marker.js';
import type { MachineOf } from '../machines/machine.js';
import { afterBatch, type Producer, type producerMachine } from './producer-state.js';

export const MAX_PRODUCERS = 50_000;

/** A partition's producers as its leader sees them: the applied state under an overlay of pending batches. */
export class Producers {
  private readonly pending = new Map<number, Producer>();
  /** Those of them that the applied state lacks. */
  private readonly newcomers = new Set<number>();
  /** When this replica last saw each write. Records can carry any time, so theirs counts only after a restart. */
  private readonly seenAtMs = new Map<number, number>();
  private isExpiring = false;

  constructor(
    readonly machine: MachineOf<typeof producerMachine>,
    private readonly clock: Clock,
  ) {}

  get isFull(): boolean {
    return this.machine.state.producers.size + this.newcomers.size >= MAX_PRODUCERS;
  }

  get hasOpenTransaction(): boolean {
    return this.machine.state.open.size > 0;
  }

  /** Where the earliest committed open transaction begins. */
  get firstUnstable(): KafkaOffset | undefined {
    const { open } = this.machine.state;
    return open.size === 0 ? undefined : open.values().next().value;
  }

  get(id: number): Producer | undefined {
    return this.pending.get(id) ?? this.machine.state.producers.get(id);
  }

  onAppended(before: Producer | undefined, records: Buffer, baseOffset: KafkaOffset): void {
    const after = afterBatch(before, records, baseOffset);
    this.pending.set(after.id, after);
    if (before === undefined) this.newcomers.add(after.id);
  }

  onApplied(records: Buffer): void {
    const id = batch.producerId(records);
    if (id < 0) return;
    this.seenAtMs.set(id, this.clock.now());
    if (this.newcomers.size > 0) this.newcomers.delete(id);
    if (this.pending.get(id)?.lastOffset === batch.baseOffset(records)) this.pending.delete(id);
  }

  dropPending(): void {
    this.pending.clear();
    this.newcomers.clear();
  }

  /** No transaction that ends after a marker of producer `id` at `markerOffset` begins below this. */
  stableAfterMarker(id: number, markerOffset: KafkaOffset): KafkaOffset {
    let stable = advance(markerOffset, 1);
    for (const [other, start] of this.machine.state.open) if (other !== id) stable = earlier(stable, start);
    for (const { id: other, transactionStart } of this.pending.values()) {
      if (other !== id && transactionStart !== NO_OFFSET) stable = earlier(stable, transactionStart);
    }
    return stable;
  }

  /** On the leader, forgets the producers that have been silent for `idleMs` and have no open transaction. */
  expire(idleMs: number): void {
    const { machine, seenAtMs } = this;
    const { producers } = machine.state;
    if (this.isExpiring) return;
    for (const id of seenAtMs.keys()) if (!producers.has(id)) seenAtMs.delete(id);
    if (producers.size === 0 || machine.token === null) return;
    const cutoffMs = this.clock.now() - idleMs;
    const commands = [...producers.values()]
      .filter(({ id, transactionStart }) => transactionStart === NO_OFFSET && !this.pending.has(id))
      .filter(({ id, lastTimestamp }) => (seenAtMs.get(id) ?? this.firstSight(id, lastTimestamp, idleMs)) < cutoffMs)
      .map(({ id, lastOffset }) => ({ kind: 'expire' as const, id, lastOffset }));
    if (commands.length === 0) return;
    this.isExpiring = true;
    machine.submit(machine.token, commands, false, () => {
      this.isExpiring = false;
    });
  }

  /** A producer known only from a snapshot may be about to retry, however old its records claim to be. */
  private firstSight(id: number, lastTimestamp: number, idleMs: number): number {
    const nowMs = this.clock.now();
    const seenAtMs = Math.min(nowMs, Math.max(lastTimestamp, nowMs - idleMs / 2));
    this.seenAtMs.set(id, seenAtMs);
    return seenAtMs;
  }
}
