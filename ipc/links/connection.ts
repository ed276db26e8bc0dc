import type { Outlet } from '../calls/exchange.js';
import type { Clock } from '../clock.js';
import { copyInto, EMPTY, writeInt32 } from '../codec/bytes.js';
import { DecodeError, Reader } from '../codec/reader.js';
import { Writer } from '../codec/writer.js';
import type { Stream, StreamSink } from './network.js';
import type { DownReason } from './peers.js';

export const TICK_MS = 200;
/** Silence is counted in ticks, not by the clock: a pause of this process is one tick, however long it lasts. */
const SILENT_TICKS = 6;
const HANDSHAKE_TICKS = 15;

const HANDSHAKE_FRAME_BYTES = 8 << 10;
export const MAX_FRAME_BYTES = 256 << 20;
export const MAX_BACKLOG_BYTES = 128 << 20;
const NOTABLE_BACKLOG_BYTES = 256 << 10;
const SMALLEST_BUFFER_BYTES = 2 << 10;
const LARGEST_SLAB_BYTES = 2 << 20;
/** Buffers that grew under load are given up this often. */
const SHRINK_TICKS = 50;

/** A frame is its length, then its bytes. An empty one is a heartbeat. */
const PREFIX_BYTES = 4;
const HEARTBEAT = new Writer();

export interface ConnectionSink {
  /** The frame is valid only during this call. A DecodeError closes the connection. */
  receive(frame: Reader): void;
  closed(reason: DownReason, cause: string): void;
  drained?(): void;
}

/** Frames over a stream, gathered into one write per turn, with heartbeats. */
export class Connection implements Outlet, StreamSink {
  backlogBytes = 0;
  /** The first tick after this moment closes the connection. */
  deadlineMs = Infinity;
  /** Why it closed, if that is something for the operator to mend. */
  fault: string | null = null;
  private sink: ConnectionSink | null = null;
  private established = false;
  /** Since the start during the handshake, and afterwards since the last bytes came. */
  private waitedTicks = 0;
  private ticks = 0;

  private slab = EMPTY;
  private flushedEnd = 0;
  private gatheredEnd = 0;
  private flushing = false;
  private overflowed = false;
  private owesDrain = false;

  /** A frame that has arrived in part, with its prefix. */
  private assembly = EMPTY;
  private assembledBytes = 0;

  constructor(
    private readonly stream: Stream,
    private readonly clock: Clock,
  ) {}

  get isOpen(): boolean {
    return this.sink !== null;
  }

  get remoteHost(): string {
    return this.stream.remoteHost;
  }

  start(handshake: ConnectionSink): void {
    this.sink = handshake;
    this.stream.start(this);
  }

  /** Ends the handshake, and with it the limits on a stranger. */
  establish(sink: ConnectionSink): void {
    this.sink = sink;
    this.established = true;
    this.waitedTicks = 0;
  }

  send(frame: Writer): void {
    if (this.sink === null || this.overflowed) return;
    if (this.backlogBytes > MAX_BACKLOG_BYTES) {
      this.overflowed = true;
      this.clock.soon(() => this.close('the other side reads too slowly'));
      return;
    }
    const size = PREFIX_BYTES + frame.length;
    if (this.backlogBytes === 0) this.flushedEnd = this.gatheredEnd = 0;
    if (this.gatheredEnd + size > this.slab.length) this.replaceSlab(size);
    writeInt32(this.slab, frame.length, this.gatheredEnd);
    frame.copyTo(this.slab, this.gatheredEnd + PREFIX_BYTES);
    this.gatheredEnd += size;
    this.backlogBytes += size;
    if (this.flushing) return;
    this.flushing = true;
    this.clock.soon(this.flushAtEndOfTurn);
  }

  receive(bytes: Buffer): void {
    if (this.established) this.waitedTicks = 0;
    try {
      const input = new Reader(bytes);
      while (input.remaining > 0 && this.sink !== null) {
        const size = this.assembledBytes === 0 ? this.sizeAt(bytes, input.position, input.remaining) : Infinity;
        if (size <= input.remaining) this.deliver(bytes, input.skip(size), size);
        else this.assemble(input);
      }
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.close(`a malformed message: ${error.message}`);
    }
  }

  /** Called every `TICK_MS`. */
  tick(): void {
    const patienceTicks = this.established ? SILENT_TICKS : HANDSHAKE_TICKS;
    if (++this.waitedTicks > patienceTicks || this.clock.monotonic() > this.deadlineMs) {
      this.close('no answer', 'silent');
      return;
    }
    if (++this.ticks % SHRINK_TICKS === 0) {
      if (this.backlogBytes === 0) this.slab = EMPTY;
      if (this.assembledBytes === 0) this.assembly = EMPTY;
    }
    if (this.established) this.send(HEARTBEAT);
  }

  closed(cause: string, misconfigured = false): void {
    if (misconfigured) this.fault = cause;
    this.close(cause);
  }

  close(cause: string, reason: DownReason = 'closed'): void {
    const { sink } = this;
    if (sink === null) return;
    this.sink = null;
    this.flush();
    this.stream.close();
    sink.closed(reason, cause);
  }

  private replaceSlab(neededBytes: number): void {
    this.flush();
    const grown = Math.min(LARGEST_SLAB_BYTES, Math.max(SMALLEST_BUFFER_BYTES, 4 * this.slab.length));
    this.slab = Buffer.allocUnsafe(Math.max(neededBytes, grown));
    this.flushedEnd = this.gatheredEnd = 0;
  }

  private readonly flushAtEndOfTurn = (): void => {
    this.flushing = false;
    this.flush();
  };

  private flush(): void {
    const length = this.gatheredEnd - this.flushedEnd;
    if (length === 0) return;
    if (this.backlogBytes >= NOTABLE_BACKLOG_BYTES) this.owesDrain = true;
    this.stream.write(this.slab.subarray(this.flushedEnd, this.gatheredEnd), () => this.onWritten(length));
    this.flushedEnd = this.gatheredEnd;
  }

  private onWritten(length: number): void {
    this.backlogBytes -= length;
    if (this.backlogBytes > 0 || !this.owesDrain) return;
    this.owesDrain = false;
    this.sink?.drained?.();
  }

  /** How many bytes are needed for the frame at `at`, as far as the `available` ones tell. */
  private sizeAt(bytes: Buffer, at: number, available: number): number {
    if (available < PREFIX_BYTES) return PREFIX_BYTES;
    const length = bytes.readUInt32BE(at);
    const limit = this.established ? MAX_FRAME_BYTES : HANDSHAKE_FRAME_BYTES;
    if (length > limit) throw new DecodeError(`a frame of ${length} bytes is over the limit of ${limit}`);
    return PREFIX_BYTES + length;
  }

  private assemble(input: Reader): void {
    const size = this.sizeAt(this.assembly, 0, this.assembledBytes);
    const piece = input.view(Math.min(input.remaining, size - this.assembledBytes));
    const end = this.assembledBytes + piece.length;
    if (end > this.assembly.length) {
      // Room follows the bytes that came, not the length that was claimed.
      const larger = Buffer.allocUnsafe(Math.max(SMALLEST_BUFFER_BYTES, Math.min(size, 4 * end)));
      this.assembly.copy(larger, 0, 0, this.assembledBytes);
      this.assembly = larger;
    }
    copyInto(this.assembly, this.assembledBytes, piece);
    this.assembledBytes = end;
    if (end < this.sizeAt(this.assembly, 0, end)) return;
    this.assembledBytes = 0;
    this.deliver(this.assembly, 0, end);
  }

  private deliver(bytes: Buffer, at: number, size: number): void {
    if (size > PREFIX_BYTES) this.sink?.receive(new Reader(bytes, at + PREFIX_BYTES, at + size));
  }
}
