import type { Client } from '../../ipc/client/client.js';
import { fetchPartitions } from '../../ipc/client/records.js';
import { LATEST, listOffsets } from '../../ipc/client/topics.js';
import { OperatorError } from '../../ipc/errors.js';
import { baseOffset, Field } from '../../ipc/records/batch.js';
import { batchesOf } from '../../ipc/records/read.js';

/** A result that cannot be trusted. */
export class CheckFailed extends OperatorError {}

export function ensure(condition: boolean, problem: string): asserts condition {
  if (!condition) throw new CheckFailed(problem);
}

/** What a broker acknowledged, on a new topic that got the same batch over and over. */
export class Ledger {
  /** By partition, how many batches were acknowledged. */
  private readonly counts: Float64Array;
  /** By partition, the sum of those batches' positions, which gives away one that was acknowledged twice. */
  private readonly positionSums: Float64Array;

  constructor(
    private readonly topic: string,
    partitions: number,
    private readonly batch: Buffer,
    private readonly recordsPerBatch: number,
  ) {
    this.counts = new Float64Array(partitions);
    this.positionSums = new Float64Array(partitions);
  }

  acknowledge(partition: number, offset: number): void {
    (this.counts[partition] as number)++;
    (this.positionSums[partition] as number) += offset / this.recordsPerBatch;
  }

  /** By partition, where the log should end. */
  ends(): number[] {
    return Array.from(this.counts, (count) => count * this.recordsPerBatch);
  }

  /** Each partition ends where its acknowledgements say, and its last batch reads back byte for byte. */
  async verify(client: Client): Promise<void> {
    const stored = await listOffsets(client, this.topic, LATEST);
    const lastBatches = new Map<number, number>();
    for (const [partition, end] of this.ends().entries()) {
      const count = end / this.recordsPerBatch;
      const subject = `partition ${partition} acknowledged ${end} records`;
      ensure(stored[partition] === end, `${subject}, but ends at ${stored[partition]}`);
      ensure(
        this.positionSums[partition] === (count * (count - 1)) / 2,
        `${subject}, not each at an offset of its own`,
      );
      if (count > 0) lastBatches.set(partition, end - this.recordsPerBatch);
    }
    while (lastBatches.size > 0) {
      const before = lastBatches.size;
      for (const { partitionIndex, records } of await fetchPartitions(client, this.topic, lastBatches)) {
        const [batch] = records === null ? [] : batchesOf(records);
        if (batch === undefined) continue;
        const isSame = batch.subarray(Field.magic).equals(this.batch.subarray(Field.magic));
        const isInPlace = baseOffset(batch) === lastBatches.get(partitionIndex);
        ensure(isSame && isInPlace, `the last batch of partition ${partitionIndex} is not what was sent`);
        lastBatches.delete(partitionIndex);
      }
      ensure(lastBatches.size < before, `${before} partitions do not give their last batch`);
    }
  }
}
