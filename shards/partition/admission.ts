/** Decides whether a valid batch enters the log: the state of the partition, then that of its producer. */
import { copyOf } from '../../ipc/codec/bytes.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import * as batch from '../../ipc/records/batch.js';
import { NO_OFFSET } from '../../storage/records/marker.js';
import { lacksRoom } from '../raft/quorum.js';
import { hasEnded, NO_SERIAL } from '../transactions/serial.js';
import { verifyInTransaction } from '../transactions/verify.js';
import type { Append } from './append.js';
import type { Partition } from './partition.js';
import { expectedSequence, findOriginal, type Producer } from './producer-state.js';
import { MAX_PRODUCERS } from './producers.js';

/** For this long after a refusal, an unknown producer's later batch may be overtaking its refused first one. */
const OVERTAKING_MS = 2000;
/** At the limit of producers, those idle for this long make room. Clients give up on a batch far sooner. */
const IDLE_WHEN_FULL_MS = 15 * 60_000;

/** The batches that have lined up behind one whose transaction is being verified. */
export type Verification = { append: Append; records: Buffer }[];

export function admit(partition: Partition, append: Append, records: Buffer, verifiedEpoch = -1): void {
  const { replica, shard, producers } = partition;
  if (!replica.serving) refuse(partition, append, partition.notLeaderError);
  else if (shard.store.isFull) refuse(partition, append, ErrorCode.kafkaStorageError, 'the disk is nearly full');
  else if (lacksRoom(replica.raft)) refuseForFollower(partition, append);
  else if (isSwamped(partition)) refuse(partition, append, ErrorCode.kafkaStorageError, 'earlier writes still wait');
  else if (replica.inSync.length < replica.raft.wantedCopies) refuse(partition, append, ErrorCode.notEnoughReplicas);
  else if (batch.producerId(records) < 0) append.baseOffset = replica.appendBatch(records, append);
  else {
    const id = batch.producerId(records);
    const verification = partition.verifications.size === 0 ? undefined : partition.verifications.get(id);
    if (verification !== undefined) verification.push({ append, records: copyOf(records) });
    else admitInSequence(partition, append, records, producers.get(id), verifiedEpoch);
  }
}

/** The gateway bounds the writes that await an answer, but one that has timed out stays in memory unaccounted for. */
function isSwamped(partition: Partition): boolean {
  if (!partition.hasTimedOut) return false;
  const { shard, replica } = partition;
  partition.hasTimedOut = shard.store.isBacklogged || replica.log.pendingBytes > shard.sizes.slabBytes;
  return partition.hasTimedOut;
}

function refuse(partition: Partition, append: Append, errorCode: number, message: string | null = null): void {
  partition.refusedAtMs = partition.shard.clock.monotonic();
  append.fail(errorCode, message);
}

function refuseForFollower(partition: Partition, append: Append): void {
  // Its answer tells the client's next attempt whether it has room again.
  void partition.replica.confirmLeadership();
  refuse(partition, append, ErrorCode.kafkaStorageError, 'the disk of a replica that is needed is nearly full');
}

function admitInSequence(
  partition: Partition,
  append: Append,
  records: Buffer,
  known: Producer | undefined,
  verifiedEpoch: number,
): void {
  const { replica, producers } = partition;
  const original = known && findOriginal(known, records);
  if (original !== undefined) {
    append.baseOffset = original.baseOffset;
    if (append.logAppendTimeMs >= 0) append.logAppendTimeMs = original.timestamp;
    // The original may still be pending, and may yet be lost.
    replica.whenSettled(append);
    return;
  }

  const epoch = batch.producerEpoch(records);
  const isOpen = known !== undefined && known.transactionStart !== NO_OFFSET;
  if (known !== undefined && epoch < known.epoch) {
    append.fail(ErrorCode.invalidProducerEpoch, `the producer's epoch is now ${known.epoch}`);
  } else if (isOpen && !batch.isTransactional(records)) {
    append.fail(ErrorCode.invalidTxnState, 'the producer has an open transaction');
  } else if (known === undefined && !admitsStranger(partition, append, records)) {
    // Asked before verifying too, which can outlast the time for which a refusal is remembered.
    return;
  } else if (batch.isTransactional(records) && !(isOpen && known.epoch === epoch) && verifiedEpoch !== epoch) {
    void verify(partition, append, copyOf(records));
  } else if (known === undefined || isNext(partition, append, records, known)) {
    const baseOffset = replica.appendBatch(records, append);
    append.baseOffset = baseOffset;
    producers.onAppended(known, records, baseOffset);
  }
}

function isNext(partition: Partition, append: Append, records: Buffer, known: Producer): boolean {
  const expected = expectedSequence(known, batch.producerEpoch(records));
  if (batch.baseSequence(records) === expected) return true;
  // Clients take this for lost data, and a deposed leader has merely missed the batches in between.
  void partition.replica.confirmLeadership().then((leads) => {
    if (leads) append.fail(ErrorCode.outOfOrderSequenceNumber, `the next sequence is ${expected}`);
    else append.fail(ErrorCode.notLeaderOrFollower);
  });
  return false;
}

/** As in Kafka, an unknown producer may start at any sequence: it may have expired, or its topic been made anew. */
function admitsStranger(partition: Partition, append: Append, records: Buffer): boolean {
  const sinceRefusalMs = partition.shard.clock.monotonic() - partition.refusedAtMs;
  if (batch.baseSequence(records) !== 0 && sinceRefusalMs < OVERTAKING_MS) {
    append.fail(ErrorCode.notLeaderOrFollower, 'an earlier batch of this producer may be missing');
    return false;
  }
  if (!partition.producers.isFull) return true;
  if (sinceRefusalMs >= OVERTAKING_MS) {
    partition.refusedAtMs = partition.shard.clock.monotonic();
    partition.producers.expire(IDLE_WHEN_FULL_MS);
  }
  append.fail(ErrorCode.throttlingQuotaExceeded, `the partition has ${MAX_PRODUCERS} active producers`);
  return false;
}

/** A transaction opens here only if its coordinator knows of this partition, or it would never be ended. */
async function verify(partition: Partition, append: Append, records: Buffer): Promise<void> {
  const { transactionalId, addsPartition: add } = append.request;
  if (transactionalId === null) {
    append.fail(ErrorCode.transactionalIdAuthorizationFailed, 'a transactional batch needs a transactional id');
    return;
  }
  const { replica, shard, verifications } = partition;
  const { tenure, group } = replica;
  const [producerId, producerEpoch] = [batch.producerId(records), batch.producerEpoch(records)];
  const verification: Verification = [];
  verifications.set(producerId, verification);
  const verdict = await verifyInTransaction(shard, { transactionalId, producerId, producerEpoch, group, add });
  verifications.delete(producerId);
  // The transaction's marker can overtake the verdict. The producer's retry then learns what became of it.
  const isOvertaken = hasEnded(verdict.serial, partition.producers.get(producerId)?.serial ?? NO_SERIAL);
  const errorCode = verdict.errorCode || (isOvertaken ? ErrorCode.concurrentTransactions : ErrorCode.none);

  if (replica.tenure !== tenure) refuse(partition, append, ErrorCode.notLeaderOrFollower);
  else if (errorCode !== ErrorCode.none || append.isDone) refuse(partition, append, asProduceError(errorCode));
  else admit(partition, append, records, producerEpoch);
  for (const next of verification) {
    if (next.append.isDone) refuse(partition, next.append, ErrorCode.requestTimedOut);
    else admit(partition, next.append, next.records);
  }
}

/** Producers do not expect a coordinator's errors from a partition, so passing ones become one that they retry. */
function asProduceError(errorCode: number): number {
  if (errorCode === ErrorCode.producerFenced) return ErrorCode.invalidProducerEpoch;
  const isFinal = [ErrorCode.invalidTxnState, ErrorCode.invalidProducerIdMapping, ErrorCode.invalidProducerEpoch];
  return isFinal.some((code) => code === errorCode) ? errorCode : ErrorCode.notEnoughReplicas;
}
