/** The two things that the gateway and the links need of a socket and that Node offers only through the socket's handle. */
import { Socket, type SocketConstructorOpts } from 'node:net';

interface WithHandle {
  _handle: { writeQueueSize: number } | null;
}

export interface Receiver {
  /** Where the next read goes. */
  space(): Buffer;
  receive(source: Buffer, length: number): void;
}

/**
 * Replaces a paused, just accepted socket by one that reads into the receiver's memory. Node has `onread` only for
 * sockets that a program makes itself; without it every read allocates, and a large request costs twice the CPU.
 */
export function readInPlace(accepted: Socket, receiver: Receiver): Socket {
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
  return new Socket(options as SocketConstructorOpts);
}

/** Falls as the system takes a long write, whereas `writableLength` moves only when the write is done. */
export function queuedBytes(socket: Socket): number {
  return (socket as unknown as WithHandle)._handle?.writeQueueSize ?? 0;
}
