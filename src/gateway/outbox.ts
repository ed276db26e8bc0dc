import type { Socket } from 'node:net';
import { sliceOf } from '../../ipc/codec/pieces.js';
import { PlainSocket } from '../../ipc/socket.js';
import type { Request } from './request.js';

/** Up to this size, joining replies costs less than handing the socket a list. */
const JOIN_BYTES = 16 << 10;
/** From this size on, the system's copying is worth another thread. */
const THREAD_BYTES = 1536 << 10;

/** The threads on which a gateway's connections can write. */
export interface Senders {
  free: number;
}

/** One connection's requests from their start until their replies are written, in order and one write at a time. */
export class Outbox {
  /** The first request that has no answer yet. */
  oldest: Request | null = null;
  /** Of replies that are due: gathered, or being written. */
  unsentBytes = 0;
  writes = 0;
  private newest: Request | null = null;
  private pieces: Buffer[] = [];
  private readonly releases: (() => void)[] = [];
  private writingBytes = 0;
  private writingReleases = 0;
  /** No further reply goes out, because the socket has gone or an earlier answer was to close it. */
  private muted = false;
  /** A thread may be reading the memory of the replies that are being written. */
  private isLent = false;

  constructor(
    private readonly socket: Socket,
    private readonly senders: Senders,
    private readonly onWritten: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.oldest === null && this.unsentBytes === 0;
  }

  enqueue(request: Request): void {
    if (this.newest === null) this.oldest = request;
    else this.newest.next = request;
    this.newest = request;
  }

  /** Gathers the replies that no unanswered request precedes. */
  collect(): void {
    for (let due = this.oldest; due?.answered; due = this.oldest) {
      this.oldest = due.next;
      // One finished request in the old generation would otherwise keep all its successors alive through scavenges.
      due.next = null;
      if (due === this.newest) this.newest = null;
      if (due.closeReason !== null) this.muted = true;
      if (this.muted) {
        due.release?.();
        continue;
      }
      for (const piece of due.pieces) this.pieces.push(piece);
      if (due.release !== undefined) this.releases.push(due.release);
      this.unsentBytes += due.replyBytes;
    }
  }

  /** Hands everything gathered to the system in one call. */
  flush(): void {
    if (this.writingBytes > 0 || this.unsentBytes === 0) return;
    const { socket, pieces } = this;
    this.pieces = [];
    this.writingBytes = this.unsentBytes;
    this.writingReleases = this.releases.length;
    const mayLend = this.writingBytes >= THREAD_BYTES && this.senders.free > 0;
    if (mayLend && socket instanceof PlainSocket && socket.canLend) this.lend(socket, pieces);
    else this.write(pieces);
  }

  /** Call once the socket is destroyed, after which only a sending thread reads the replies' memory. */
  abandon(): void {
    this.muted = true;
    this.pieces = [];
    for (const release of this.releases.splice(this.isLent ? this.writingReleases : 0)) release();
    this.unsentBytes = this.writingBytes = 0;
    this.writingReleases = this.releases.length;
    for (let request = this.oldest; request !== null;) {
      const { next } = request;
      request.hurry();
      request = next;
    }
  }

  private write(pieces: Buffer[]): void {
    const { socket } = this;
    if (pieces.length === 1) socket.write(pieces[0] as Buffer, this.written);
    else if (this.writingBytes <= JOIN_BYTES) socket.write(Buffer.concat(pieces, this.writingBytes), this.written);
    else {
      const last = pieces.pop() as Buffer;
      socket.cork();
      for (const piece of pieces) socket.write(piece);
      socket.write(last, this.written);
      socket.uncork();
    }
  }

  private lend(socket: PlainSocket, pieces: Buffer[]): void {
    this.senders.free--;
    this.isLent = true;
    socket.writeOnThread(pieces, (bytes) => {
      this.senders.free++;
      this.isLent = false;
      if (socket.destroyed || bytes === this.writingBytes) this.written();
      else this.write(sliceOf(pieces, bytes));
    });
  }

  private readonly written = (): void => {
    this.writes++;
    this.unsentBytes -= this.writingBytes;
    this.writingBytes = 0;
    if (this.writingReleases > 0) for (const release of this.releases.splice(0, this.writingReleases)) release();
    this.writingReleases = 0;
    this.onWritten();
  };
}
