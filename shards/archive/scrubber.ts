/** Compares a partition's objects with its manifest. */
import type { ObjectStore } from '../../storage/objects/object-store.js';
import { type Bucket, removeOwned } from './bucket.js';
import { extentFolder, extentKey, parseExtentName } from './layout.js';
import { dataBytesOf, type Extent, type Manifest } from './manifest.js';
import { downloadChunk, downloadIndex } from './ranges.js';
import { RemoteLog } from './remote-log.js';
import { ObjectDamage, storedPage } from './stored.js';

/** Reading everything on every pass would cost more the longer a topic is kept. */
const VERIFIED_BYTES_A_PASS = 256 * 2 ** 20;

/** `manifest` must be committed and in the bucket, or a restore could need what is removed. It need not be the newest. */
export interface Published {
  readonly bucket: Bucket;
  readonly folder: string;
  readonly manifest: Manifest;
}

/**
 * Removes the garbage that begins below `below`, and reports what is missing there or has the wrong size. An object
 * that was made for an earlier revision and is not listed never will be, so no upload under way can be mistaken for one.
 */
export async function sweep(
  { bucket, folder, manifest }: Published,
  below: number,
  onDamage: (error: ObjectDamage, extent: Extent) => void,
): Promise<void> {
  const extents = new RemoteLog(manifest, folder, bucket.downloads).extents(0, (each) => each.baseOffset < below);
  let next = await extents.next();
  /** The listing and the walk both rise by base offset, so this holds only the few that share one. */
  const expected = new Map<string, Extent>();

  async function advanceTo(baseOffset: number): Promise<void> {
    for (; !next.done && next.value.baseOffset <= baseOffset; next = await extents.next()) {
      expected.set(extentKey(folder, next.value), next.value);
    }
    for (const [key, extent] of expected) {
      if (extent.baseOffset < baseOffset && expected.delete(key)) onDamage(new ObjectDamage(key, 'is missing'), extent);
    }
  }

  for await (const { name, bytes } of bucket.store.list(extentFolder(folder))) {
    const named = parseExtentName(name);
    if (named === null) continue;
    if (named.baseOffset >= below) break;
    await advanceTo(named.baseOffset);
    const key = extentFolder(folder) + name;
    const extent = expected.get(key);
    expected.delete(key);
    if (extent === undefined) {
      if (named.revision < manifest.revision) await removeOwned(bucket, key);
    } else if (bytes !== dataBytesOf(extent) + extent.indexBytes) {
      onDamage(new ObjectDamage(key, 'has the wrong size'), extent);
    }
  }
  await advanceTo(Infinity);
}

async function verifyChunks(store: ObjectStore, key: string, extent: Extent): Promise<void> {
  for (const chunk of (await downloadIndex(store, key, extent)).chunks) {
    await downloadChunk(store, key, { chunk, target: [Buffer.allocUnsafeSlow(chunk.bytes)] });
  }
}

/** Checks the checksums of a stretch that begins at a random place, so that all of a large partition is read in time. */
export async function verify(
  { bucket, folder, manifest }: Published,
  onDamage: (error: ObjectDamage, extent: Extent) => void,
): Promise<void> {
  const { store, downloads, shard } = bucket;
  const bytes = manifest.endPosition - manifest.startPosition;
  const from = manifest.startPosition + Math.floor(shard.random() * bytes);
  const to = from + VERIFIED_BYTES_A_PASS;
  const isChosen = ({ basePosition, endPosition }: Extent): boolean =>
    (endPosition >= from && basePosition <= to) || basePosition <= to - bytes;

  for await (const extent of new RemoteLog(manifest, folder, downloads).extents(0, isChosen)) {
    const key = extentKey(folder, extent);
    try {
      if (extent.level > 0) storedPage.decode(key, await store.get(key));
      else await verifyChunks(store, key, extent);
    } catch (error) {
      if (!(error instanceof ObjectDamage)) throw error;
      onDamage(error, extent);
    }
  }
}
