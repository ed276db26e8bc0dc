import type { Topic } from '../../../ipc/cluster/view.js';
import { EMPTY } from '../../../ipc/codec/bytes.js';
import type { Decoded } from '../../../ipc/codec/schema.js';
import type { RequestOf, ResponseOf } from '../../../ipc/kafka/api.js';
import { Produce } from '../../../ipc/kafka/apis/produce.js';
import { ErrorCode, errorName } from '../../../ipc/kafka/error-codes.js';
import { shardOf } from '../../../ipc/placement.js';
import { BATCH_HEADER_BYTES, Compression, compression, isTransactional } from '../../../ipc/records/batch.js';
import { AppendBatches, type appendResult } from '../../../shards/messages/partitions.js';
import { type Context, directHandler, type Responder } from '../handler.js';
import { MAX_TRANSACTIONAL_ID_LENGTH } from '../transactions/routing.js';
import {
  type Endpoint,
  hintAtLeader,
  type LeaderHint,
  locatePartition,
  locateTopic,
  locateTopicById,
} from './locate.js';

type Request = RequestOf<typeof Produce>;

const FIRST_STORED_VERSION = 3;
const FIRST_ZSTD_VERSION = 7;
const FIRST_ADDING_VERSION = 12;
const FIRST_TOPIC_ID_VERSION = 13;
const NO_RECORD_ERRORS: readonly never[] = [];

/** One partition's batch on its way to a shard, and then its part of the response. */
class Outcome {
  group = -1;
  errorCode = 0;
  baseOffset = -1;
  logAppendTimeMs = -1;
  logStartOffset = -1;
  recordErrors: readonly { batchIndex: number; batchIndexErrorMessage: string | null }[] = NO_RECORD_ERRORS;
  errorMessage: string | null = null;
  currentLeader: LeaderHint | undefined = undefined;

  constructor(
    readonly index: number,
    public records: Buffer,
  ) {}

  take(result: Decoded<typeof appendResult>): void {
    this.errorCode = result.errorCode;
    this.baseOffset = result.baseOffset;
    this.logAppendTimeMs = result.logAppendTimeMs;
    this.logStartOffset = result.logStartOffset;
    this.errorMessage = result.errorMessage;
    if (result.recordIndex < 0) return;
    this.recordErrors = [{ batchIndex: result.recordIndex, batchIndexErrorMessage: result.errorMessage }];
  }
}

function objectionTo({ acks, transactionalId }: Request, { version, access }: Context): number {
  if (version < FIRST_STORED_VERSION) return ErrorCode.unsupportedVersion;
  if (transactionalId !== null && !access.allows('write', 'transactionalId', transactionalId)) {
    return ErrorCode.transactionalIdAuthorizationFailed;
  }
  // No producer has such an id, and each batch would carry it to the coordinator.
  if (transactionalId !== null && transactionalId.length > MAX_TRANSACTIONAL_ID_LENGTH)
    return ErrorCode.invalidProducerIdMapping;
  return acks >= -1 && acks <= 1 ? ErrorCode.none : ErrorCode.invalidRequiredAcks;
}

function writableTopic(context: Context, name: string, id: string): Topic | number {
  const byId = context.version >= FIRST_TOPIC_ID_VERSION;
  const topic = byId ? locateTopicById(context, 'write', id) : locateTopic(context, 'write', name);
  return typeof topic !== 'number' && topic.internal ? ErrorCode.invalidTopicException : topic;
}

function isTooNew(records: Buffer, version: number): boolean {
  return (
    version < FIRST_ZSTD_VERSION && records.length >= BATCH_HEADER_BYTES && compression(records) === Compression.zstd
  );
}

/** The right to write in transactions is checked by the id, and a partition asks for that only when one opens. */
function lacksTransactionalId(records: Buffer, transactionalId: string | null): boolean {
  return transactionalId === null && records.length >= BATCH_HEADER_BYTES && isTransactional(records);
}

function produceTo(request: Request, context: Context & Responder<ResponseOf<typeof Produce>>): void {
  const { transactionalId, timeoutMs, acks } = request;
  const { version, view } = context;
  const shards = context.shards.all;
  const objection = objectionTo(request, context);
  const byShard: (Outcome[] | undefined)[] = [];
  let firstError: number = ErrorCode.none;

  const responses = request.topicData.map(({ name, topicId, partitionData }) => {
    const topic = objection || writableTopic(context, name, topicId);
    const partitionResponses = partitionData.map(({ index, records }) => {
      const outcome = new Outcome(index, records ?? EMPTY);
      const partition = locatePartition(topic, index);
      if (typeof partition === 'number') outcome.errorCode = partition;
      else if (isTooNew(outcome.records, version)) outcome.errorCode = ErrorCode.unsupportedCompressionType;
      else if (lacksTransactionalId(outcome.records, transactionalId))
        outcome.errorCode = ErrorCode.transactionalIdAuthorizationFailed;
      else {
        const shard = shardOf(partition.group, shards.length);
        outcome.group = partition.group;
        byShard[shard] ??= [];
        byShard[shard].push(outcome);
      }
      firstError ||= outcome.errorCode;
      return outcome;
    });
    return { name, topicId, partitionResponses };
  });

  const nodeEndpoints: Endpoint[] = [];
  let awaited = 1;
  const countDown = (): void => {
    if (--awaited > 0) return;
    if (acks !== 0) context.reply({ responses, nodeEndpoints });
    else if (firstError === ErrorCode.none) context.skipReply();
    // Losing its connection is the only way in which such a client learns to refresh its metadata.
    else context.disconnect(`a write with acks=0 failed with ${errorName(firstError)}`);
  };

  const addsPartition = version >= FIRST_ADDING_VERSION;
  for (let shard = 0; shard < byShard.length; shard++) {
    const batches = byShard[shard];
    if (batches === undefined) continue;
    awaited++;
    shards[shard]?.request(AppendBatches, { transactionalId, addsPartition, timeoutMs, batches }, (results) => {
      for (let index = 0; index < batches.length; index++) {
        const outcome = batches[index] as Outcome;
        const result = results?.[index];
        if (result === undefined) outcome.errorCode = ErrorCode.requestTimedOut;
        else outcome.take(result);
        if (outcome.errorCode === ErrorCode.none) continue;
        firstError ||= outcome.errorCode;
        outcome.currentLeader = hintAtLeader(view, outcome.group, outcome.errorCode, nodeEndpoints);
      }
      countDown();
    });
  }
  countDown();
}

export const produce = directHandler(Produce, produceTo, { overlaps: true });
