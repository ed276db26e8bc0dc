import { lengthOf } from '../../ipc/codec/pieces.js';
import { type Body, type ObjectStore, piecesOf } from '../../storage/objects/object-store.js';
import type { Shard } from '../runtime/shard.js';
import type { Downloads } from './downloads.js';
import type { Faults } from './faults.js';
import type { Ownership } from './owner.js';

/** The store, with what the partitions of one shard share in using it. */
export interface Bucket {
  readonly shard: Shard;
  readonly store: ObjectStore;
  readonly ownership: Ownership;
  readonly downloads: Downloads;
  readonly faults: Faults;
  readonly counts: { uploads: number; uploadedBytes: number; removals: number; lostRaces: number };
}

export async function putOwned(
  { ownership, store, counts }: Bucket,
  key: string,
  body: Body,
  checksum?: number,
): Promise<void> {
  await ownership.confirm();
  await store.put(key, body, checksum);
  counts.uploads++;
  counts.uploadedBytes += lengthOf(piecesOf(body));
}

export async function removeOwned({ ownership, store, counts }: Bucket, key: string): Promise<void> {
  await ownership.confirm();
  await store.remove(key);
  counts.removals++;
}

/** Removes every object below `folder`, at any depth. */
export async function removeFolder(bucket: Bucket, folder: string): Promise<void> {
  for await (const { name, bytes } of bucket.store.list(folder)) {
    await (bytes === null ? removeFolder(bucket, `${folder}${name}/`) : removeOwned(bucket, folder + name));
  }
}
