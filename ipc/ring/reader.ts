import { copyInto, EMPTY } from '../codec/bytes.js';
import { Reader } from '../codec/reader.js';
import { entryBytes, KIND_BITS, Kind, RingMemory, Slot, WORD_BYTES } from './layout.js';

/** The work of one turn is bounded, counting each entry as its bytes plus a fixed charge. */
const SLICE_BYTES = 2 << 20;
const ENTRY_CHARGE_BYTES = 2 << 10;

export interface FrameSink {
  /** The frame lies in the ring, and is valid only during this call. */
  receive(frame: Reader): void;
  /** The writer has ended the ring. */
  close(): void;
}

/** The receiving end of a ring. While it sleeps, it does not keep its thread alive. */
export class RingReader {
  private readonly memory: RingMemory;
  private consumed = 0;
  private stopped = false;
  private assembly = EMPTY;
  private assembledBytes = 0;

  constructor(
    ring: SharedArrayBuffer,
    private readonly sink: FrameSink,
  ) {
    this.memory = new RingMemory(ring);
    setImmediate(this.poll);
  }

  /** Delivers nothing more. */
  stop(): void {
    this.stopped = true;
    // A pending wait would hold on to the ring for the life of the thread.
    Atomics.notify(this.memory.slots, Slot.readerAsleep);
  }

  private readonly poll = (): void => {
    if (this.stopped) return;
    const published = Atomics.load(this.memory.slots, Slot.published);
    if (published === this.consumed) {
      this.memory.sleep(Slot.published, published, Slot.readerAsleep, this.poll);
      return;
    }
    this.readSlice(published);
    this.memory.announce(Slot.consumed, this.consumed, Slot.writerAsleep);
    // Looking once more before sleeping spares a busy writer the wake-up.
    setImmediate(this.poll);
  };

  private readSlice(published: number): void {
    const { words, bytes } = this.memory;
    const frame = new Reader(bytes);
    for (let budget = SLICE_BYTES; this.consumed !== published && budget > 0 && !this.stopped;) {
      const at = this.consumed & (bytes.length - 1);
      const word = words[at / WORD_BYTES] as number;
      const length = word >>> KIND_BITS;
      const kind = word & ((1 << KIND_BITS) - 1);
      frame.position = at + WORD_BYTES;
      frame.end = frame.position + length;
      if (kind === Kind.frame) this.sink.receive(frame);
      else if (kind !== Kind.padding) this.readRare(kind, frame);
      this.consumed = (this.consumed + entryBytes(length)) | 0;
      budget -= length + ENTRY_CHARGE_BYTES;
    }
  }

  private readRare(kind: number, entry: Reader): void {
    if (kind === Kind.end) {
      this.stop();
      this.sink.close();
    } else if (kind === Kind.announcement) {
      this.assembly = Buffer.allocUnsafe(entry.uint32());
      this.assembledBytes = 0;
    } else {
      const fragment = entry.view(entry.remaining);
      copyInto(this.assembly, this.assembledBytes, fragment);
      this.assembledBytes += fragment.length;
      if (this.assembledBytes < this.assembly.length) return;
      const frame = new Reader(this.assembly);
      this.assembly = EMPTY;
      this.sink.receive(frame);
    }
  }
}
