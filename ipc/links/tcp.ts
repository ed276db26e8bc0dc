import assert from 'node:assert';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { OperatorError } from '../errors.js';
import { noteGarbage } from '../garbage.js';
import { createRingPair, type RingEnds } from '../ring/exchange.js';
import { type FrameSink, RingReader } from '../ring/reader.js';
import { RingWriter } from '../ring/writer.js';
import { type Receiver, readInPlace } from '../socket.js';
import type { Address, Network, Pipe, Stream, StreamSink } from './network.js';
import type { PeerTls } from './peer-tls.js';

/** Siblings exchange only control messages, and their rings grow in number with the square of the shards. */
const SIBLING_RING_BYTES = 64 << 10;
const LINGER_MS = 500;
const WINDOW_BYTES = 512 << 10;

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

/** Errors of the system name a call. Node reports a handshake that was cut short as a reset. */
function isTlsFault({ syscall, code }: NodeJS.ErrnoException): boolean {
  return syscall === undefined && code !== 'ECONNRESET' && !/^ERR_S(TREAM|OCKET)_|^E[A-Z]+$/.test(code ?? '');
}

class SocketStream implements Stream {
  private readonly socket: Socket;
  private sink: StreamSink | null = null;
  private cause = 'the other side closed it';
  private misconfigured = false;

  /** `open` makes a socket that either fills the receiver or emits data. */
  constructor(
    readonly remoteHost: string,
    window: Buffer,
    open: (receiver: Receiver) => Socket,
  ) {
    const socket = open({
      space: () => window,
      receive: (_, length) => this.sink?.receive(window.subarray(0, length)),
    });
    this.socket = socket.setNoDelay(true);
    socket.on('data', (bytes: Buffer) => this.sink?.receive(noteGarbage(bytes)));
    socket.on('error', (error: NodeJS.ErrnoException) => {
      this.misconfigured = isTlsFault(error);
      this.cause = this.misconfigured ? `TLS failed (${error.code}): check --tls-cert and --tls-ca` : error.message;
    });
    socket.on('end', () => socket.destroy());
    socket.on('close', () => this.sink?.closed(this.cause, this.misconfigured));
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

  /** Every plain socket reads into this, since a sink is done with the bytes when it returns. */
  private readonly window = Buffer.allocUnsafeSlow(WINDOW_BYTES);

  constructor(private readonly options: { readonly siblings: SiblingRings; readonly tls?: PeerTls | null }) {}

  async listen({ host, port }: Address, accept: (stream: Stream) => void): Promise<number> {
    const { tls } = this.options;
    const onConnection = (socket: Socket): void => {
      const open = (receiver: Receiver): Socket => (tls ? socket : readInPlace(socket, receiver));
      accept(new SocketStream(socket.remoteAddress ?? 'a lost peer', this.window, open));
    };
    const server = tls?.createServer(onConnection) ?? createServer({ pauseOnConnect: true }, onConnection);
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
    // Such as running out of descriptors while accepting. The other side dials again, and its log shows the lost link.
    server.on('error', (error) => process.emitWarning(error));
    return (server.address() as AddressInfo).port;
  }

  connect(address: Address): Stream {
    return new SocketStream(address.host, this.window, ({ space, receive }) => {
      const callback = (length: number): boolean => {
        receive(this.window, length);
        return true;
      };
      return this.options.tls?.connect(address) ?? connect({ ...address, onread: { buffer: space, callback } });
    });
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
