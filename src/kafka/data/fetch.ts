import { LONGEST_TOPIC_NAME } from '../../../ipc/cluster/topic-name.js';
import type { Topic } from '../../../ipc/cluster/view.js';
import type { RequestOf, ResponseOf } from '../../../ipc/kafka/api.js';
import { Fetch } from '../../../ipc/kafka/apis/fetch.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { type Context, directHandler, type Responder } from '../handler.js';
import { type FetchSession, type Followed, sessionCache } from './fetch-sessions.js';
import { type Fetched, type FetchPlan, READ_COMMITTED, ShardFetch } from './fetch-shards.js';
import { type Endpoint, hintAtLeader, locatePartition, locateTopic, locateTopicById } from './locate.js';

type Response = ResponseOf<typeof Fetch>;
type TopicResponse = NonNullable<Response['responses']>[number];
type PartitionResponse = NonNullable<TopicResponse['partitions']>[number];

const FIRST_ZSTD_VERSION = 10;
const MAX_WAIT_MS = 600_000;
/** Smaller sessions are cheap to read whole, and a parked partition takes two more trips to its shard to wake. */
const PARKING_FROM_PARTITIONS = 64;

/** Finds each partition's group. Those that have none get their error here. */
function resolve(context: Context, session: FetchSession, all: readonly Followed[]): Map<Followed, number> {
  const errors = new Map<Followed, number>();
  let previous: Followed | undefined;
  let topic: Topic | number = ErrorCode.none;
  for (const followed of all) {
    if (followed.topic !== previous?.topic || followed.topicId !== previous.topicId) {
      topic = session.usesIds
        ? locateTopicById(context, 'read', followed.topicId)
        : locateTopic(context, 'read', followed.topic);
      const isZstd = typeof topic !== 'number' && topic.settings['compression.type'] === 'zstd';
      if (isZstd && context.version < FIRST_ZSTD_VERSION) topic = ErrorCode.unsupportedCompressionType;
    }
    previous = followed;
    const partition = locatePartition(topic, followed.partition);
    if (typeof partition === 'number') errors.set(followed, partition);
    else if (followed.group !== partition.group) {
      // The topic may have been made anew under the same name.
      session.activate(followed);
      followed.group = partition.group;
    }
  }
  return errors;
}

/** Builds a response in the order of the request, within its limits on size. */
class ResponseBuilder {
  readonly responses: { topic: string; topicId: string; partitions: PartitionResponse[] }[] = [];
  readonly nodeEndpoints: Endpoint[] = [];
  private bytes = 0;

  constructor(
    private readonly context: Context,
    private readonly session: FetchSession,
    private readonly maxBytes: number,
    private readonly committedOnly: boolean,
  ) {}

  addError(followed: Followed, errorCode: number): void {
    // So that the partition is reported again once the error has passed.
    followed.highWatermark = -1;
    const currentLeader = hintAtLeader(this.context.view, followed.group, errorCode, this.nodeEndpoints);
    this.push(followed, { partitionIndex: followed.partition, errorCode, currentLeader });
  }

  add(followed: Followed, { result, pieces, bytes }: Fetched): void {
    const { highWatermark, lastStableOffset, logStartOffset, preferredReadReplica } = result;
    // Each shard let its own first batch exceed the limits, but only the first of the whole response may.
    const fits = this.bytes === 0 || bytes <= Math.min(followed.partitionMaxBytes, this.maxBytes - this.bytes);
    const hasRecords = fits && bytes > 0;
    const isAsBefore =
      highWatermark === followed.highWatermark &&
      lastStableOffset === followed.lastStableOffset &&
      logStartOffset === followed.logStartOffset;
    if (this.session.isIncremental && isAsBefore && !hasRecords && preferredReadReplica < 0) return;

    Object.assign(followed, { highWatermark, lastStableOffset, logStartOffset });
    if (hasRecords) {
      this.bytes += bytes;
      this.session.moveToBack(followed);
    }
    this.push(followed, {
      partitionIndex: followed.partition,
      highWatermark,
      lastStableOffset,
      logStartOffset,
      preferredReadReplica,
      abortedTransactions: this.committedOnly ? (hasRecords ? result.aborted : []) : null,
      records: hasRecords ? pieces : [],
    });
  }

  private push({ topic, topicId }: Followed, partition: PartitionResponse): void {
    const last = this.responses.at(-1);
    if (last?.topic === topic && last.topicId === topicId) last.partitions.push(partition);
    else this.responses.push({ topic, topicId, partitions: [partition] });
  }
}

/** `earlier` are the partitions of an attempt that was interrupted. They may have news, although they are parked now. */
function serve(
  request: RequestOf<typeof Fetch>,
  context: Context & Responder<Response>,
  session: FetchSession,
  deadlineMs: number,
  earlier: readonly Followed[] = [],
): void {
  const all = [...(earlier.length === 0 ? session.active : new Set([...earlier, ...session.active]))];
  const errors = resolve(context, session, all);
  const maxBytes = Math.max(0, Math.min(request.maxBytes, context.settings['fetch.max.bytes']));
  const plan: FetchPlan = {
    partitions: errors.size === 0 ? all : all.filter((followed) => !errors.has(followed)),
    maxBytes,
    deadlineMs,
    // A fetch that waits for many bytes would start afresh for each partition that brings a few.
    parksIdle: session.isIncremental && session.partitions.size >= PARKING_FROM_PARTITIONS && request.minBytes <= 1,
    isUrgent: errors.size > 0 || session.partitions.size === 0,
  };

  const shardFetch = new ShardFetch(context, request, plan, ({ fetched, release, interrupt, wantsMore }) => {
    if (session.onStirred === interrupt) session.onStirred = null;
    if (wantsMore) {
      release();
      serve(request, context, session, deadlineMs, all);
      return;
    }
    const builder = new ResponseBuilder(context, session, maxBytes, request.isolationLevel === READ_COMMITTED);
    for (const followed of all) {
      const read = fetched.get(followed);
      if (read?.result.errorCode === ErrorCode.none) builder.add(followed, read);
      else builder.addError(followed, read?.result.errorCode ?? errors.get(followed) ?? ErrorCode.notLeaderOrFollower);
    }
    const { responses, nodeEndpoints } = builder;
    context.reply({ sessionId: session.id, responses, nodeEndpoints }, release);
  });
  session.onStirred = shardFetch.interrupt;
  shardFetch.start();
}

function hasOverlongName({ topic }: { topic: string }): boolean {
  return topic.length > LONGEST_TOPIC_NAME;
}

export const fetch = directHandler(Fetch, (request, context) => {
  // A name becomes part of the key of each of its partitions. No consumer has been told of a leader for such a topic.
  if (request.topics.some(hasOverlongName) || request.forgottenTopicsData.some(hasOverlongName)) {
    context.disconnect(`it fetched from a topic whose name is longer than ${LONGEST_TOPIC_NAME} characters`);
    return;
  }
  const session = sessionCache(context.broker).resolve(request, context);
  if (typeof session === 'number') context.reply({ errorCode: session });
  else serve(request, context, session, context.clock.monotonic() + Math.min(request.maxWaitMs, MAX_WAIT_MS));
});
