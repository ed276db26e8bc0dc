/** A Produce request's batches for this shard, from their arrival until the gateway has its answer. */

import type { Exchange } from '../../ipc/calls/exchange.js';
import type { Timer } from '../../ipc/clock.js';
import type { Expiring } from '../../ipc/deadlines.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { Waiter } from '../machines/machine.js';
import { AppendBatches } from '../messages/partitions.js';
import type { Partition } from './partition.js';

export class AppendRequest implements Expiring {
  readonly appends: Append[] = [];
  /** One more than the open appends, until all have been started. */
  open = 1;
  deadline: Timer | null = null;

  constructor(
    private readonly gateway: Exchange,
    private readonly sequence: number,
    readonly transactionalId: string | null,
    readonly addsPartition: boolean,
  ) {}

  countDown(): void {
    if (--this.open > 0) return;
    this.deadline?.cancel();
    this.gateway.reply(AppendBatches, this.sequence, this.appends);
  }

  expire(): void {
    for (const append of this.appends) append.expire();
  }
}

/** One batch. Its public fields are its result. */
export class Append implements Waiter {
  errorCode = 0;
  baseOffset = -1;
  logAppendTimeMs = -1;
  logStartOffset = -1;
  errorMessage: string | null = null;
  recordIndex = -1;
  isDone = false;

  constructor(
    readonly request: AppendRequest,
    private readonly partition: Partition | undefined,
  ) {
    request.appends.push(this);
    request.open++;
  }

  /** Clients retry REQUEST_TIMED_OUT under the same sequence, so an unknown outcome cannot become a duplicate. */
  settle(applied: boolean): void {
    if (this.isDone) return;
    const { replica } = this.partition as Partition;
    if (!applied) this.fail(ErrorCode.requestTimedOut);
    else if (replica.inSync.length < replica.raft.wantedCopies) this.fail(ErrorCode.notEnoughReplicasAfterAppend);
    else this.finish();
  }

  expire(): void {
    if (!this.isDone && this.partition !== undefined) this.partition.hasTimedOut = true;
    this.fail(ErrorCode.requestTimedOut);
  }

  fail(errorCode: number, message: string | null = null): void {
    if (this.isDone) return;
    this.errorCode = errorCode;
    this.errorMessage = message;
    this.baseOffset = -1;
    this.logAppendTimeMs = -1;
    this.finish();
  }

  private finish(): void {
    this.isDone = true;
    this.logStartOffset = this.partition?.replica.log.kafkaStart ?? -1;
    this.request.countDown();
  }
}
