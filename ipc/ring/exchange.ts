import { Exchange } from '../calls/exchange.js';
import type { Handlers } from '../calls/handlers.js';
import { createRing } from './layout.js';
import { RingReader } from './reader.js';
import { RingWriter } from './writer.js';

/** One thread's share of a pair of rings. It can be passed in `workerData`. */
export interface RingEnds {
  readonly outgoing: SharedArrayBuffer;
  readonly incoming: SharedArrayBuffer;
}

/** Two rings, as each of two threads sees them. A capacity is a power of two. */
export function createRingPair(forwardBytes?: number, backwardBytes = forwardBytes): [RingEnds, RingEnds] {
  const forward = createRing(forwardBytes);
  const backward = createRing(backwardBytes);
  return [
    { outgoing: forward, incoming: backward },
    { outgoing: backward, incoming: forward },
  ];
}

/**
 * An exchange with another thread. It reads whether or not it can write, so two full rings cannot deadlock. Closing
 * one side closes the other, once that has received what was sent before.
 */
export class RingExchange extends Exchange {
  private readonly writer: RingWriter;
  private readonly reader: RingReader;

  /** `onDrain` is called whenever `backlogBytes` has returned to zero. */
  constructor(ends: RingEnds, handlers: Handlers, onDrain?: () => void) {
    const writer = new RingWriter(ends.outgoing, onDrain);
    super(writer, handlers);
    this.writer = writer;
    this.reader = new RingReader(ends.incoming, this);
  }

  override close(): void {
    this.reader.stop();
    this.writer.end();
    super.close();
  }
}
