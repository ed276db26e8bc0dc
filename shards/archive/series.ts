/** Something that changes is stored as a series of objects with rising names, so a late write replaces nothing newer. */
import { listAll, type ObjectStore } from '../../storage/objects/object-store.js';
import { type Bucket, putOwned, removeOwned } from './bucket.js';
import type { Stored } from './stored.js';

const NAME = /^\d{16}(-\d{16})*$/;

async function namesIn(store: ObjectStore, folder: string): Promise<string[]> {
  return (await listAll(store, folder)).map(({ name }) => name).filter((name) => NAME.test(name));
}

/** `previous` saves a listing: it is the one older name, if the caller knows that there is no other. */
export async function publish(
  bucket: Bucket,
  folder: string,
  name: string,
  body: Buffer,
  previous: string | null,
): Promise<void> {
  const names = previous === null ? await namesIn(bucket.store, folder) : [previous];
  if (!names.includes(name)) await putOwned(bucket, folder + name, body);
  await removeOlder(bucket, folder, name, names);
}

/** `name` must be in the bucket, or have been superseded there. */
export async function removeOlder(
  bucket: Bucket,
  folder: string,
  name: string,
  names?: readonly string[],
): Promise<void> {
  for (const each of names ?? (await namesIn(bucket.store, folder)))
    if (each < name) await removeOwned(bucket, folder + each);
}

/** Null if the series is empty. A damaged newest is an error: older ones may list objects that are gone. */
export async function readNewest<Out, In>(
  store: ObjectStore,
  folder: string,
  stored: Stored<Out, In>,
): Promise<Out | null> {
  const name = (await namesIn(store, folder)).at(-1);
  return name === undefined ? null : stored.decode(folder + name, await store.get(folder + name));
}
