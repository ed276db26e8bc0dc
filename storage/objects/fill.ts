import { crc32c } from '@node-rs/crc32';
import { copyInto } from '../../ipc/codec/bytes.js';
import { lengthOf } from '../../ipc/codec/pieces.js';
import type { Fill, ObjectStore } from './object-store.js';

/**
 * Downloads into the parts' memory with one request, and reports the CRC32C of each part as soon as it is full. False
 * if the key is missing. Once it has settled it writes nothing more.
 */
export async function fill(store: ObjectStore, request: Fill, onFilled: (checksum: number) => void): Promise<boolean> {
  const { key, position, parts } = request;
  const targets = parts.flatMap((part) => part.map((memory, at) => ({ memory, endsPart: at === part.length - 1 })));
  let index = 0;
  let filled = 0;
  let checksum = 0;
  const take = (piece: Buffer): void => {
    for (let at = 0, target = targets[index]; at < piece.length && target !== undefined; target = targets[index]) {
      const source = piece.subarray(at, at + target.memory.length - filled);
      copyInto(target.memory, filled, source);
      // A piece at a time, while it is in the processor's cache.
      checksum = crc32c(source, checksum);
      at += source.length;
      filled += source.length;
      if (filled < target.memory.length) return;
      index++;
      filled = 0;
      if (!target.endsPart) continue;
      onFilled(checksum);
      checksum = 0;
    }
  };
  try {
    return await store.stream(key, { position, bytes: lengthOf(parts.flat()) }, take);
  } finally {
    index = targets.length;
  }
}
