/** The record that stands for a batch whose whole blocks went straight to its segment. */
import { codec } from '../../ipc/codec/compile.js';
import { type Decoded, int32, int64, records, string, struct } from '../../ipc/codec/schema.js';
import { BATCH_HEADER_BYTES } from '../../ipc/records/batch.js';
import { ceilToBlock, type Disk, floorToBlock, isUnreadable } from '../disk/disk.js';
import { entryKafkaOffset, isIntact } from '../log/entry.js';
import { DamageError } from '../log/types.js';
import { segmentPath } from '../segments/format.js';
import { unreadable } from './reader.js';

/** The segment has the entry's middle from `position` on. */
const pointer = struct({ segment: string, position: int64, middleBytes: int32, head: records, tail: records });
export type Pointer = Decoded<typeof pointer>;
export const pointerCodec = codec(pointer);

/** A pointer that was read back, and what is wrong with the batch that it led to. */
export interface FollowedPointer extends Pointer {
  readonly entry: Buffer;
  readonly damage: string | null;
  /** The damage is a read error, which may pass. */
  readonly isUnread?: true;
}

/**
 * The head has the batch's header, so that replay goes on past a damaged middle, and all of the first block, which
 * sealing the segment before this batch would overwrite.
 */
export function pointerTo(entry: Buffer, segment: string, entryPosition: number): Pointer {
  const position = ceilToBlock(entryPosition + BATCH_HEADER_BYTES);
  const end = floorToBlock(entryPosition + entry.length);
  const [head, tail] = [entry.subarray(0, position - entryPosition), entry.subarray(end - entryPosition)];
  return { segment, position, middleBytes: end - position, head, tail };
}

/** Puts entries together again. */
export class PointerReader {
  private window: Buffer | null = null;

  constructor(private readonly disk: Disk) {}

  /** The middle was durable before its pointer was written, so a mismatch is never a torn write. */
  async follow(pointer: Pointer): Promise<FollowedPointer> {
    const { disk } = this;
    const { segment, position, middleBytes, head, tail } = pointer;
    const path = segmentPath(segment);
    if ((this.window?.length ?? 0) < middleBytes) this.window = disk.allocate(2 * middleBytes);
    const middle = (this.window as Buffer).subarray(0, middleBytes);
    let bytesRead: number;
    try {
      bytesRead = await disk.read(path, position, [middle]);
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      const damage = unreadable(disk.describe(path), String((error as NodeJS.ErrnoException).code));
      return { ...pointer, entry: Buffer.concat([head, middle.fill(0), tail]), damage, isUnread: true };
    }
    const entry = Buffer.concat([head, middle.fill(0, bytesRead), tail]);
    if (bytesRead === middleBytes && isIntact(entry, 0, entry.length)) return { ...pointer, entry, damage: null };
    const reason = bytesRead === middleBytes ? 'its checksum is wrong' : 'the file is missing or cut short';
    const error = DamageError.at(disk.describe(path), position - head.length, entryKafkaOffset(entry, 0), reason);
    return { ...pointer, entry, damage: error.message };
  }
}
