import { isMainThread } from 'node:worker_threads';
import { SENDING_THREADS } from '../../ipc/file-threads.js';
import { OffsetCommit } from '../../ipc/kafka/apis/offset-commit.js';
import type { Broker } from '../kafka/broker.js';
import type { Handler } from '../kafka/handler.js';
import { Budget } from './budget.js';
import { BufferPool } from './buffer-pool.js';
import type { Connection } from './connection.js';
import { WINDOW_BYTES } from './limits.js';
import type { Senders } from './outbox.js';
import type { Router } from './router.js';
import { Traffic } from './traffic.js';

/** A flood of bad clients must not flood the log. */
const COMPLAINTS_PER_PERIOD = 20;
const COMPLAINT_PERIOD_MS = 10_000;
/** A turn makes one write of this size, so that new requests reach the shards between such writes, and not after all. */
const LONG_WRITE_BYTES = 256 << 10;

/** What the connections of one gateway share. */
export class Hub {
  readonly pool = new BufferPool();
  readonly window = Buffer.allocUnsafeSlow(WINDOW_BYTES);
  readonly connections = new Set<Connection>();
  readonly traffic = new Traffic();
  /** None in a worker, which can be ended at any moment, and then closes its sockets without waiting. */
  readonly senders: Senders = { free: isMainThread ? SENDING_THREADS : 0 };
  readonly maxRequestBytes: number;
  /**
   * Apart, so that senders who stall halfway cannot hold up small writes, nor long polls any write, nor producers that
   * wait for the disk a commit, behind which its member's heartbeats would queue.
   */
  readonly budgets: Readonly<Record<'smallWrites' | 'smallCommits' | 'largeWrites' | 'largeOthers', Budget>>;
  /** Called whenever the last connection has closed. */
  onEmpty = (): void => {};
  private answersAtMs = -Infinity;
  private scheduled: Connection[] = [];
  private complaints = 0;
  private complaintsSince = -Infinity;

  constructor(
    readonly broker: Broker,
    readonly router: Router,
    incomingBytes: number,
  ) {
    const isRingFull = (): boolean => {
      for (const shard of broker.shards.all) if (shard.backlogBytes > 0) return true;
      return false;
    };
    this.maxRequestBytes = broker.settings['socket.request.max.bytes'];
    this.budgets = {
      smallWrites: new Budget(incomingBytes / 4, isRingFull),
      smallCommits: new Budget(incomingBytes / 16, isRingFull),
      largeWrites: new Budget(incomingBytes / 2, isRingFull),
      largeOthers: new Budget((incomingBytes * 3) / 16),
    };
  }

  /** Null for a small request that overlaps no other: a connection has only one. */
  budgetFor(handler: Handler, frameBytes: number): Budget | null {
    const { smallWrites, smallCommits, largeWrites, largeOthers } = this.budgets;
    if (frameBytes > WINDOW_BYTES) return handler.overlaps ? largeWrites : largeOthers;
    if (!handler.overlaps) return null;
    return handler.api.key === OffsetCommit.key ? smallCommits : smallWrites;
  }

  forget(connection: Connection): void {
    this.connections.delete(connection);
    if (this.connections.size === 0) this.onEmpty();
  }

  /** The answers of one turn share a reading of the clock, which costs more than all the rest of their metrics. */
  answeredAtMs(startedMs: number): number {
    if (this.answersAtMs <= startedMs) this.answersAtMs = this.broker.clock.monotonic();
    return this.answersAtMs;
  }

  /** Has the connection serviced at the end of this turn, so that all its replies share one write. */
  schedule(connection: Connection): void {
    if (connection.isScheduled) return;
    connection.isScheduled = true;
    this.enqueue(connection);
  }

  complain(client: string, fault: string): void {
    const { clock, logger } = this.broker;
    if (clock.monotonic() - this.complaintsSince > COMPLAINT_PERIOD_MS) {
      this.complaintsSince = clock.monotonic();
      this.complaints = 0;
    }
    const level = ++this.complaints <= COMPLAINTS_PER_PERIOD ? 'warn' : 'debug';
    logger[level]({ client }, `Closing a connection because ${fault}`);
  }

  private enqueue(connection: Connection): void {
    if (this.scheduled.push(connection) === 1) setImmediate(this.serviceAll);
  }

  private readonly serviceAll = (): void => {
    const { scheduled } = this;
    this.scheduled = [];
    this.answersAtMs = -Infinity;
    let hasWrittenLong = false;
    for (const connection of scheduled) {
      if (connection.outbox.unsentBytes < LONG_WRITE_BYTES) connection.service();
      else if (hasWrittenLong) this.enqueue(connection);
      else {
        hasWrittenLong = true;
        for (const shard of this.broker.shards.all) shard.hurry();
        connection.service();
      }
    }
  };
}
