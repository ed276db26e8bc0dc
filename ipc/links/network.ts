import type { Outlet } from '../calls/exchange.js';
import type { FrameSink } from '../ring/reader.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface StreamSink {
  /** `bytes` need stay unchanged only during this call. */
  receive(bytes: Buffer): void;
  /** The stream broke, never opened, or was closed by the other side. `misconfigured` if a retry cannot help. */
  closed(cause: string, misconfigured?: boolean): void;
}

/** A reliable, ordered stream of bytes. It calls nothing back from within its own methods. */
export interface Stream {
  readonly remoteHost: string;
  /** Must be called in the turn that made the stream. */
  start(sink: StreamSink): void;
  /** `bytes` must stay unchanged until `written` is called. */
  write(bytes: Buffer, written: () => void): void;
  /** Tries briefly to deliver what was written. The sink hears nothing more. */
  close(): void;
}

/** The sending end of a channel to another shard of this node, which loses nothing. */
export interface Pipe extends Outlet {
  close(): void;
}

/** What one shard's links run on. A simulation supplies its own. */
export interface Network {
  /** Resolves to the port, which is a free one if `address.port` is 0. */
  listen(address: Address, accept: (stream: Stream) => void): Promise<number>;
  connect(address: Address): Stream;
  /** What a sibling sends before this end is open waits for it. */
  openPipe(shard: number, sink: FrameSink, onDrain: () => void): Pipe;
  /** Stops listening. */
  close(): void;
}
