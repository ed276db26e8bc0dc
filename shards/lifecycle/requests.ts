import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { asKafka } from '../../storage/offsets.js';
import { DescribeDisk, RaiseLogStart } from '../messages/lifecycle.js';
import type { Replica } from '../replica/replica.js';
import type { Shard } from '../runtime/shard.js';
import { proposeStart } from './log-start.js';

const LOG_END = -1;
/** Kafka's own limit applies only to waiting for followers, so even a timeout of zero leaves time for a commit. */
const LEAST_TIMEOUT_MS = 1000;

async function deleteRecords(replica: Replica, asked: number): Promise<number> {
  const { log } = replica;
  if (!replica.serving || replica.partition === null) return ErrorCode.notLeaderOrFollower;
  if (!replica.partition.topic.settings['cleanup.policy'].includes('delete')) return ErrorCode.policyViolation;
  if (asked < LOG_END) return ErrorCode.offsetOutOfRange;
  // Rule 6: a deposed leader does not know where the log ends.
  if ((asked === LOG_END || asked > log.kafkaCommitted) && !(await replica.confirmLeadership())) {
    return ErrorCode.notLeaderOrFollower;
  }
  const offset = asked === LOG_END ? log.kafkaCommitted : asKafka(asked);
  if (offset > log.kafkaCommitted) return ErrorCode.offsetOutOfRange;
  if (offset <= log.kafkaStart) return ErrorCode.none;
  const { status } = await proposeStart(replica, offset);
  if (status === 'applied') return ErrorCode.none;
  return status === 'not_leader' ? ErrorCode.notLeaderOrFollower : ErrorCode.requestTimedOut;
}

export function answerRequests(shard: Shard): void {
  shard.handlers.onCall(RaiseLogStart, async ({ group, offset, timeoutMs }) => {
    const replica = shard.replica(group);
    if (replica === undefined) return { errorCode: ErrorCode.notLeaderOrFollower, lowWatermark: -1 };
    const errorCode = await new Promise<number>((resolve, reject) => {
      const timer = shard.clock.after(Math.max(timeoutMs, LEAST_TIMEOUT_MS), () => resolve(ErrorCode.requestTimedOut));
      deleteRecords(replica, offset)
        .then(resolve, reject)
        .finally(() => timer.cancel());
    });
    return { errorCode, lowWatermark: errorCode === ErrorCode.none ? replica.log.kafkaStart : -1 };
  });

  shard.handlers.onCall(DescribeDisk, async () => {
    const { totalBytes, freeBytes } = await shard.disk.space();
    const logs = [...shard.store.logs.values()].map(({ group, sizeBytes }) => ({ group, sizeBytes }));
    return { directory: shard.disk.describe('.'), totalBytes, usableBytes: freeBytes, logs };
  });
}
