import assert from 'node:assert';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { OperatorError } from '../errors.js';
import { createRingPair, type RingEnds } from '../ring/exchange.js';
import { type FrameSink, RingReader } from '../ring/reader.js';
import { RingWriter } from '../ring/writer.js';
import type { Address, Network, Pipe, Stream, StreamSink } from './network.js';

/** Siblings exchange only control messages, and their rings grow in number with the square of the shards. */
const SIBLING_RING_BYTES = 64 << 10;
const LINGER_MS = 500;

/** One shard's rings to each of its siblings, with null at its own index. It can be passed in `workerData`. */
export type SiblingRings = readonly (RingEnds | null)[];

export function createSiblingRings(shardCount: number): SiblingRings[] {
  const table = Array.from({ length: shardCount }, () => new Array<RingEnds | null>(shardCount).fill(null));
  for (const [shard, own] of table.entries()) {
    for (const [sibling, theirs] of table.slice(0, shard).entries()) {
      [own[sibling], theirs[shard]] = createRingPair(SIBLING_RING_BYTES);
    }
  }
  return table;
}

class SocketStream implements Stream {
  private sink: StreamSink | null = null;
  private cause = 'the other side closed it';

  constructor(
    private readonly socket: Socket,
    readonly remoteHost: string,
  ) {
    socket.setNoDelay(true);
    socket.on('data', (bytes) => this.sink?.receive(bytes));
    socket.on('error', (error) => {
      this.cause = error.message;
    });
    socket.on('end', () => socket.destroy());
    socket.on('close', () => this.sink?.closed(this.cause));
  }

  start(sink: StreamSink): void {
    this.sink = sink;
  }

  write(bytes: Buffer, written: () => void): void {
    this.socket.write(bytes, written);
  }

  close(): void {
    const { socket } = this;
    this.sink = null;
    if (socket.connecting || socket.destroyed) socket.destroy();
    else {
      socket.unref().destroySoon();
      setTimeout(() => socket.destroy(), LINGER_MS).unref();
    }
  }
}

/** The real network of one shard: TCP to other nodes, and rings to its siblings. */
export class TcpNetwork implements Network {
  private server: Server | null = null;

  constructor(private readonly options: { readonly siblings: SiblingRings }) {}

  async listen({ host, port }: Address, accept: (stream: Stream) => void): Promise<number> {
    const server = createServer((socket) => accept(new SocketStream(socket, socket.remoteAddress ?? 'a lost peer')));
    this.server = server;
    try {
      await once(server.listen(port, host), 'listening');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const cause = code === 'EADDRINUSE' ? 'the port is in use' : code;
      throw new OperatorError(
        `cannot listen for other nodes on ${host}:${port} (${cause}): choose another --rpc-port, with one free port for each shard from there up`,
      );
    }
    return (server.address() as AddressInfo).port;
  }

  connect({ host, port }: Address): Stream {
    return new SocketStream(connect(port, host), host);
  }

  openPipe(shard: number, sink: FrameSink, onDrain: () => void): Pipe {
    const ends = this.options.siblings[shard];
    assert(ends, `no rings to shard ${shard}`);
    const reader = new RingReader(ends.incoming, sink);
    return new (class extends RingWriter {
      close(): void {
        reader.stop();
        this.end();
      }
    })(ends.outgoing, onDrain);
  }

  close(): void {
    this.server?.close();
  }
}
