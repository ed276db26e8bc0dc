/** Closes connections that hold something and make no progress, and ends long polls that hold what others need. */

import { queuedBytes } from '../../ipc/socket.js';
import type { Connection } from './connection.js';
import type { Hub } from './hub.js';
import {
  ARRIVAL_MS,
  CONTENDED_READ_STALL_MS,
  CONTENDED_SEND_STALL_MS,
  LOGIN_MS,
  STALL_MS,
  SWEEP_MS,
} from './limits.js';

/** How long the answers to a client that has shut its side are still worked on. */
const LINGER_MS = 1000;

/**
 * How long something has been going on unchanged. It counts sweeps, not the clock, so that a pause of this process
 * is never blamed on a client.
 */
class Stopwatch {
  elapsedMs = 0;
  private mark = -1;

  /** Starts again unless the state `applies` and has the same `mark` as at the last sweep. */
  tick(applies: boolean, mark: number): number {
    this.elapsedMs = applies && mark === this.mark ? this.elapsedMs + SWEEP_MS : 0;
    this.mark = applies ? mark : -1;
    return this.elapsedMs;
  }
}

class Watch {
  readonly idle = new Stopwatch();
  readonly sending = new Stopwatch();
  readonly arriving = new Stopwatch();
  readonly reading = new Stopwatch();
  readonly loggingIn = new Stopwatch();
  readonly lingering = new Stopwatch();
}

export class Watchdog {
  private readonly watches = new WeakMap<Connection, Watch>();

  /** Readers get less patience while more than `unreadBytes` of replies wait for them. */
  constructor(
    private readonly hub: Hub,
    private readonly unreadBytes: number,
  ) {}

  /** Call every SWEEP_MS. */
  sweep(): void {
    const { hub } = this;
    let unsentBytes = 0;
    for (const { outbox } of hub.connections) unsentBytes += outbox.unsentBytes;

    const faults = new Map<Connection, string | null>();
    for (const connection of hub.connections) {
      const watch = this.watches.get(connection) ?? new Watch();
      this.watches.set(connection, watch);
      const fault = findFault(connection, watch, unsentBytes > this.unreadBytes);
      if (fault !== null || this.isUnwanted(connection, watch)) faults.set(connection, fault);
      const running = connection.outbox.oldest;
      if (running?.reservation?.budget.hasWaiters) running.hurry();
    }

    const relieved = new Set([...faults.keys()].map(({ reservation }) => reservation?.budget));
    for (const budget of relieved) budget?.favourTheLively();
    for (const [connection, fault] of faults) {
      if (fault !== null) hub.complain(connection.host, fault);
      connection.close();
    }
  }

  private isUnwanted({ inbox, outbox, reads, hasEnded, claim }: Connection, watch: Watch): boolean {
    const idleLimitMs = this.hub.broker.settings['connections.max.idle.ms'];
    const idleMs = watch.idle.tick(inbox.length === 0 && outbox.isEmpty, reads);
    const lingeredMs = watch.lingering.tick(
      hasEnded && claim === null && outbox.oldest?.handler.overlaps !== true,
      reads,
    );
    return lingeredMs >= LINGER_MS || (idleLimitMs > 0 && idleMs >= idleLimitMs);
  }
}

function findFault(connection: Connection, watch: Watch, isCrowded: boolean): string | null {
  const { inbox, outbox, reservation } = connection;
  if (watch.loggingIn.tick(connection.session.isLoggingIn, 0) >= LOGIN_MS)
    return `it did not log in within ${LOGIN_MS} ms`;
  const isHalfSent = connection.awaitsBytes && inbox.length > 0;
  const silentMs = watch.sending.tick(isHalfSent, connection.reads);
  if (silentMs >= (reservation?.budget.hasWaiters ? CONTENDED_SEND_STALL_MS : STALL_MS)) {
    return `it sent part of a request and then nothing for ${silentMs} ms`;
  }
  if (watch.arriving.tick(isHalfSent, connection.requests) >= ARRIVAL_MS) {
    return `one request took over ${ARRIVAL_MS} ms to arrive`;
  }
  const unreadMs = watch.reading.tick(outbox.unsentBytes > 0, outbox.writes + queuedBytes(connection.socket));
  if (unreadMs >= (isCrowded ? CONTENDED_READ_STALL_MS : STALL_MS)) return `it read no reply for ${unreadMs} ms`;
  return null;
}
