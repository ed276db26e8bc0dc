import { crc32c } from '@node-rs/crc32';
import type { Pieces } from '../ipc/codec/pieces.js';

const CHECKSUM_BYTES = 4;

/** `body` behind its checksum. `label` is mixed in, so that the result is intact only for that purpose. */
export function withChecksum(body: Buffer, label: string): Buffer {
  const checksum = Buffer.allocUnsafe(CHECKSUM_BYTES);
  checksum.writeUInt32BE(crc32c(body, crc32c(label)));
  return Buffer.concat([checksum, body]);
}

/** The body of what `withChecksum` gave, or null if it has been damaged. */
export function checkedBody(bytes: Buffer, label: string): Buffer | null {
  const body = bytes.subarray(CHECKSUM_BYTES);
  return body.length > 0 && bytes.readUInt32BE(0) === crc32c(body, crc32c(label)) ? body : null;
}

/** The CRC32C of `pieces`, as they follow bytes whose checksum is `before`. */
export function checksumOf(pieces: Pieces, before = 0): number {
  return pieces.reduce((checksum, piece) => crc32c(piece, checksum), before);
}
