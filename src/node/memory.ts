import { OperatorError } from '../../ipc/errors.js';
import { RING_BYTES } from '../../shards/entry.js';

const MIB = 2 ** 20;
const DEFAULT_BYTES = 1024 * MIB;
const DEFAULT_BYTES_PER_SHARD = 64 * MIB;
const LEAST_BYTES_PER_SHARD = 32 * MIB;
/** More would only lengthen the queue in front of the disk. */
const MOST_INCOMING_BYTES_PER_SHARD = 64 * MIB;

export interface MemoryPlan {
  /** For requests, from their first large read until their answer. */
  readonly incomingBytes: number;
  /** For each shard's cache, journal and indexes. */
  readonly shardBytes: number;
  /** Unread replies beyond this make the gateway impatient. They lie mostly in the shards' caches. */
  readonly unreadBytes: number;
}

/** Divides `--memory`: an eighth for incoming requests, then the rings, and the rest evenly among the shards. */
export function planMemory(givenBytes: number | undefined, shardCount: number): MemoryPlan {
  const totalBytes = givenBytes ?? Math.max(DEFAULT_BYTES, shardCount * DEFAULT_BYTES_PER_SHARD);
  if (totalBytes < shardCount * LEAST_BYTES_PER_SHARD) {
    const leastMiB = (shardCount * LEAST_BYTES_PER_SHARD) / MIB;
    throw new OperatorError(
      `--memory must be at least ${leastMiB}MiB with --shards ${shardCount}. Raise one or lower the other.`,
    );
  }
  const incomingBytes = Math.min(Math.floor(totalBytes / 8), shardCount * MOST_INCOMING_BYTES_PER_SHARD);
  const shardBytes = Math.floor((totalBytes - incomingBytes) / shardCount) - RING_BYTES;
  return { incomingBytes, shardBytes, unreadBytes: Math.floor(shardBytes / 8) };
}
