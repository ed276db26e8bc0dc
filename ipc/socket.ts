/** What the gateway and the links need of a socket and Node offers only through the socket's handle. */
import { writev } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';

interface WithHandle {
  _handle: { writeQueueSize: number; fd: number } | null;
}

export interface Receiver {
  /** Where the next read goes. */
  space(): Buffer;
  receive(source: Buffer, length: number): void;
}

/** A socket without TLS, to which a file thread can write. */
export class PlainSocket extends Socket {
  private isLent = false;
  private deferred: { error?: Error } | null = null;

  /** False on Windows, whose sockets have no descriptor, and once the socket has closed. */
  get canLend(): boolean {
    return this.descriptor >= 0 && !this.destroyed;
  }

  /** Writes what the system takes without waiting. The caller sends the rest as usual, and so meets any error. */
  writeOnThread(pieces: readonly Buffer[], done: (bytes: number) => void): void {
    this.isLent = true;
    writev(this.descriptor, pieces, (error, bytes) => {
      this.isLent = false;
      if (this.deferred !== null) this.destroy(this.deferred.error);
      done(error ? 0 : bytes);
    });
  }

  /** Waits for the thread, or the descriptor's number could pass to a file or another client before it is used. */
  override destroy(error?: Error): this {
    if (!this.isLent) return super.destroy(error);
    this.deferred ??= { error };
    return this;
  }

  private get descriptor(): number {
    return (this as unknown as WithHandle)._handle?.fd ?? -1;
  }
}

/**
 * Replaces a paused, just accepted socket by one that reads into the receiver's memory. Node has `onread` only for
 * sockets that a program makes itself; without it every read allocates, and a large request costs twice the CPU.
 */
export function readInPlace(accepted: Socket, receiver: Receiver): PlainSocket {
  const internals = accepted as unknown as WithHandle;
  const options = {
    handle: internals._handle,
    allowHalfOpen: true,
    onread: {
      buffer: () => receiver.space(),
      callback: (length: number, source: Buffer) => receiver.receive(source, length),
    },
  };
  internals._handle = null;
  accepted.destroy();
  return new PlainSocket(options as unknown as SocketConstructorOpts);
}

/** Falls as the system takes a long write, whereas `writableLength` moves only when the write is done. */
export function queuedBytes(socket: Socket): number {
  return (socket as unknown as WithHandle)._handle?.writeQueueSize ?? 0;
}
