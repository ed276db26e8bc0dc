import type { Clock } from '../../ipc/clock.js';
import { Deadlines } from '../../ipc/deadlines.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { BATCH_HEADER_BYTES, Compression, compression as compressionOf } from '../../ipc/records/batch.js';
import { warmAhead } from '../../ipc/warm.js';
import { Ration } from '../../storage/ration.js';
import { recodeBatch } from '../../storage/records/recode.js';
import { type Fault, validateBatch } from '../../storage/records/validate.js';
import { AppendBatches } from '../messages/partitions.js';
import type { Shard } from '../runtime/shard.js';
import { admit } from './admission.js';
import { Append, AppendRequest } from './append.js';
import type { Partition } from './partition.js';
import type { Partitions } from './partitions.js';

const TIMEOUT_GRAIN_MS = 500;
/** Clients that ask for `acks=1` often send a timeout of 0, since Kafka does not wait for them. */
const MIN_TIMEOUT_MS = 1000;
const MAX_TIMEOUT_MS = 300_000;
const INFLATING_MS_PER_TURN = 500;

const ERROR_OF: Record<Fault, number> = {
  invalid: ErrorCode.invalidRecord,
  corrupt: ErrorCode.corruptMessage,
  tooLarge: ErrorCode.messageTooLarge,
  badTimestamp: ErrorCode.invalidTimestamp,
};

/** Starts batches that need a codec for as long as this turn of the loop has time for them. */
function rationed(clock: Clock): typeof start {
  const ration = new Ration(clock, INFLATING_MS_PER_TURN);
  return (partition, append, records, nowMs) => {
    if (!ration.isSpent) return ration.spend(() => start(partition, append, records, nowMs));
    if (partition !== undefined) partition.refusedAtMs = clock.monotonic();
    // Every producer retries after this error.
    append.fail(ErrorCode.notEnoughReplicas, 'the shard is busy with other compressed batches');
  };
}

export function serveAppends(shard: Shard, partitions: Partitions): void {
  const deadlines = new Deadlines(shard.clock, TIMEOUT_GRAIN_MS);
  const startCompressed = rationed(shard.clock);
  shard.onStop(() => deadlines.stop());
  shard.handlers.onRequest(AppendBatches, ({ transactionalId, addsPartition, timeoutMs, batches }, from, sequence) => {
    const request = new AppendRequest(from, sequence, transactionalId, addsPartition);
    const nowMs = shard.clock.now();
    const targets = batches.map(({ group }) => partitions.get(group));
    for (let index = 0; index < batches.length; index++) {
      warmAhead(targets, index);
      const partition = targets[index];
      const { records } = batches[index] as (typeof batches)[number];
      const isCompressed = records.length >= BATCH_HEADER_BYTES && compressionOf(records) !== Compression.none;
      const needsCodec = isCompressed || (partition?.compression ?? Compression.none) !== Compression.none;
      (needsCodec ? startCompressed : start)(partition, new Append(request, partition), records, nowMs);
    }
    if (request.open > 1) {
      request.deadline = deadlines.add(request, Math.min(Math.max(timeoutMs, MIN_TIMEOUT_MS), MAX_TIMEOUT_MS));
    }
    request.countDown();
  });
}

function start(partition: Partition | undefined, append: Append, records: Buffer, nowMs: number): void {
  if (partition === undefined || partition.rules === null || !partition.replica.serving) {
    append.fail(partition?.notLeaderError ?? ErrorCode.notLeaderOrFollower);
    return;
  }
  const { rules, compression } = partition;
  const rejection = validateBatch(records, rules, nowMs);
  if (rejection !== null) {
    append.recordIndex = rejection.index;
    append.fail(ERROR_OF[rejection.fault], rejection.message);
    return;
  }
  if (rules.stampsAppendTime) append.logAppendTimeMs = nowMs;
  const stored = compression === null ? records : recodeBatch(records, compression);
  if (stored.length <= rules.maxBytes) admit(partition, append, stored);
  else append.fail(ErrorCode.messageTooLarge, `in the topic's codec, the batch has ${stored.length} bytes`);
}
