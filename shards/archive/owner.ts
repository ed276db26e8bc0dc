/** A prefix belongs to one cluster, since each would take the other's objects for garbage. */
import type { Clock } from '../../ipc/clock.js';
import { type ObjectStore, StoreError } from '../../storage/objects/object-store.js';
import { CLUSTER_FOLDER, OWNER_KEY, TOPICS_FOLDER } from './layout.js';

/** A cluster that has lost its prefix to a restore stops writing and deleting within this time. */
export const RECHECK_MS = 5000;

/** Stored as JSON, so that an operator can see whose prefix it is. */
export interface Owner {
  readonly format: 1;
  readonly clusterId: string;
  /** How many restores the prefix has been through. */
  readonly generation: number;
  readonly restoring: boolean;
}

export function encodeOwner(owner: Owner): Buffer {
  return Buffer.from(`${JSON.stringify(owner, null, 2)}\n`);
}

function parseOwner(text: string): Owner | null {
  try {
    const { format, clusterId, generation, restoring } = JSON.parse(text);
    const isValid = format === 1 && /^[\w-]{1,64}$/.test(clusterId) && Number.isSafeInteger(generation);
    return isValid ? { format, clusterId, generation, restoring: restoring === true } : null;
  } catch {
    return null;
  }
}

export async function readOwner(store: ObjectStore): Promise<Owner | null> {
  const bytes = await store.get(OWNER_KEY);
  if (bytes === null) return null;
  const owner = parseOwner(bytes.toString());
  if (owner !== null) return owner;
  const cure = 'It is damaged, or was written by a newer Millrace or by another program.';
  throw new StoreError('denied', `Cannot read ${OWNER_KEY} in ${store.url}. ${cure}`);
}

export function foreignPrefix(store: ObjectStore, owner: Owner | null): StoreError {
  const whose =
    owner === null ? `holds a cluster's data but no ${OWNER_KEY}` : `belongs to the cluster ${owner.clusterId}`;
  return new StoreError(
    'denied',
    `${store.url} ${whose}. Choose another prefix, or start an empty cluster with --restore to take it over.`,
  );
}

/** The owner, which is `clusterId` if the prefix was unused. Null if it holds data of an unknown cluster. */
export async function claim(store: ObjectStore, clusterId: string): Promise<Owner | null> {
  const existing = await readOwner(store);
  if (existing !== null) return existing;
  for (const folder of [CLUSTER_FOLDER, TOPICS_FOLDER]) {
    // Another node may have claimed the prefix and written to it since the first look.
    for await (const _ of store.list(folder)) return readOwner(store);
  }
  await store.putIfAbsent(OWNER_KEY, encodeOwner({ format: 1, clusterId, generation: 0, restoring: false }));
  return readOwner(store);
}

/** What one shard knows of the prefix's owner. */
export class Ownership {
  private check: Promise<Owner> | null = null;
  private expiresMs = 0;

  constructor(
    private readonly store: ObjectStore,
    private readonly clock: Clock,
    private readonly clusterId: () => string,
  ) {}

  /** Comes before each write and removal. Rejects with a `StoreError` unless the prefix is this cluster's. */
  confirm(): Promise<Owner> {
    if (this.check === null || this.clock.monotonic() > this.expiresMs) {
      this.expiresMs = Infinity;
      this.check = this.verify();
    }
    return this.check;
  }

  private async verify(): Promise<Owner> {
    const startedMs = this.clock.monotonic();
    try {
      const owner = await claim(this.store, this.clusterId());
      if (owner?.clusterId !== this.clusterId()) throw foreignPrefix(this.store, owner);
      if (owner.restoring) throw new RestoreUnderWay();
      this.expiresMs = startedMs + RECHECK_MS;
      return owner;
    } catch (error) {
      this.check = null;
      throw error;
    }
  }
}

/** Not a fault: the bucket must stay as it is until everything has been read from it. */
export class RestoreUnderWay extends Error {}
