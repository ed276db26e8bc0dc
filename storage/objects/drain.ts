import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';

/**
 * Hands each piece of `body` to `take`, and then frees it. Left to the collector, the pieces of a fast download make
 * V8 mark the whole heap many times a second, and each new one lands in memory that has to be faulted in.
 */
export function drain(body: Readable, take: (piece: Buffer) => void): Promise<void> {
  body.on('data', (piece: Buffer) => {
    take(piece);
    // A slice shares its memory with others.
    if (piece.length === piece.buffer.byteLength) (piece.buffer as ArrayBuffer).transfer(0);
  });
  return finished(body);
}
