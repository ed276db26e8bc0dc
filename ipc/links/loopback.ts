import type { Clock } from '../clock.js';
import { Reader } from '../codec/reader.js';
import type { Writer } from '../codec/writer.js';
import type { FrameSink } from '../ring/reader.js';
import type { Pipe } from './network.js';

/** A shard's channel to itself. Delivery waits for the end of the turn, so that no handler runs inside its caller. */
export class Loopback implements Pipe {
  backlogBytes = 0;
  private frames: Buffer[] = [];
  private open = true;

  constructor(
    private readonly clock: Clock,
    private readonly sink: FrameSink,
  ) {}

  send(frame: Writer): void {
    this.backlogBytes += frame.length;
    if (this.frames.push(frame.toBuffer()) === 1) this.clock.soon(() => this.deliver());
  }

  close(): void {
    this.open = false;
  }

  private deliver(): void {
    const { frames } = this;
    this.frames = [];
    this.backlogBytes = 0;
    for (const frame of frames) if (this.open) this.sink.receive(new Reader(frame));
  }
}
