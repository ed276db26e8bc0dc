import type { Outlet } from '../calls/exchange.js';
import { copyInto, EMPTY } from '../codec/bytes.js';
import type { Writer } from '../codec/writer.js';
import { entryBytes, KIND_BITS, Kind, RingMemory, Slot, WORD_BYTES } from './layout.js';

/** With this much gathered, the reader gains more by starting now than the writer saves by waking it once. */
const EARLY_PUBLISH_BYTES = 128 << 10;
const EARLY_PUBLISH_FRAMES = 64;
const LONGEST_WAIT_MS = 10;
const FULL = -1;

interface Waiting {
  readonly kind: number;
  readonly content: Buffer;
  next: Waiting | null;
}

/** The sending end of a ring. It never refuses a frame: senders hold back while `backlogBytes` is above zero. */
export class RingWriter implements Outlet {
  backlogBytes = 0;
  private readonly memory: RingMemory;
  private readonly capacity: number;
  private readonly longestFrameBytes: number;
  private written = 0;
  private published = 0;
  private unpublishedFrames = 0;
  /** The reader's position when last looked at. */
  private consumed = 0;
  private publishing = false;
  private waitTimer: NodeJS.Timeout | null = null;
  private ended = false;
  private first: Waiting | null = null;
  private last: Waiting | null = null;

  /** `onDrain` is called whenever a backlog has emptied. */
  constructor(
    ring: SharedArrayBuffer,
    private readonly onDrain?: () => void,
  ) {
    this.memory = new RingMemory(ring);
    this.capacity = this.memory.bytes.length;
    this.longestFrameBytes = this.capacity / 2 - WORD_BYTES;
  }

  send(frame: Writer, mayWait = false): void {
    if (this.ended) return;
    const { length } = frame;
    if (length > this.longestFrameBytes) {
      this.sendInFragments(frame.toBuffer());
      return;
    }
    const at = this.first === null ? this.claim(Kind.frame, length) : FULL;
    if (at === FULL) {
      this.enqueue(Kind.frame, frame.toBuffer());
      return;
    }
    frame.copyTo(this.memory.bytes, at);
    const unpublishedBytes = (this.written - this.published) | 0;
    if (++this.unpublishedFrames >= EARLY_PUBLISH_FRAMES || unpublishedBytes >= EARLY_PUBLISH_BYTES) this.publish();
    else if (mayWait) this.waitTimer ??= setTimeout(this.publishAfterWait, LONGEST_WAIT_MS).unref();
    else if (!this.publishing) {
      this.publishing = true;
      setImmediate(this.publishAtEndOfTurn);
    }
  }

  /** The reader gets every frame sent so far, and then learns of the end. */
  end(): void {
    if (this.ended) return;
    this.ended = true;
    this.enqueue(Kind.end, EMPTY);
  }

  private sendInFragments(frame: Buffer): void {
    const total = Buffer.allocUnsafe(WORD_BYTES);
    total.writeUInt32BE(frame.length);
    this.enqueue(Kind.announcement, total);
    const step = this.capacity / 4;
    for (let at = 0; at < frame.length; at += step) this.enqueue(Kind.fragment, frame.subarray(at, at + step));
  }

  private enqueue(kind: number, content: Buffer): void {
    const waiting: Waiting = { kind, content, next: null };
    this.backlogBytes += entryBytes(content.length);
    if (this.last === null) {
      this.first = waiting;
      setImmediate(this.drain);
    } else this.last.next = waiting;
    this.last = waiting;
  }

  private readonly drain = (): void => {
    for (; this.first !== null; this.first = this.first.next) {
      const { kind, content } = this.first;
      const at = this.claim(kind, content.length);
      if (at === FULL) {
        this.publish();
        this.memory.sleep(Slot.consumed, this.consumed, Slot.writerAsleep, this.drain);
        return;
      }
      copyInto(this.memory.bytes, at, content);
      this.backlogBytes -= entryBytes(content.length);
    }
    this.last = null;
    this.publish();
    if (!this.ended) this.onDrain?.();
  };

  /** Starts an entry and returns where its content goes. */
  private claim(kind: number, length: number): number {
    const untilEnd = this.capacity - (this.written & (this.capacity - 1));
    if (entryBytes(length) > untilEnd && this.claim(Kind.padding, untilEnd - WORD_BYTES) === FULL) return FULL;
    const end = (this.written + entryBytes(length)) | 0;
    if (((end - this.consumed) | 0) > this.capacity) {
      this.consumed = Atomics.load(this.memory.slots, Slot.consumed);
      if (((end - this.consumed) | 0) > this.capacity) return FULL;
    }
    const at = this.written & (this.capacity - 1);
    this.memory.words[at / WORD_BYTES] = (length << KIND_BITS) | kind;
    this.written = end;
    return at + WORD_BYTES;
  }

  private readonly publishAtEndOfTurn = (): void => {
    this.publishing = false;
    this.publish();
  };

  private readonly publishAfterWait = (): void => {
    this.waitTimer = null;
    this.publish();
  };

  publish(): void {
    if (this.published === this.written) return;
    this.published = this.written;
    this.unpublishedFrames = 0;
    this.memory.announce(Slot.published, this.published, Slot.readerAsleep);
  }
}
