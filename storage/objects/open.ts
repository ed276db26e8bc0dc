import type { StoreLocation } from '../../ipc/store-url.js';
import type { Throttle } from '../disk/throttle.js';
import type { ObjectStore } from './object-store.js';
import { connectTo } from './services.js';
import { ThreadedStore } from './threaded-store.js';

/** `throttle` is the process's cap on background file operations. */
export async function openObjectStore(location: StoreLocation, throttle: Throttle): Promise<ObjectStore> {
  if (location.scheme !== 'file') return new ThreadedStore(await connectTo(location), location);
  return (await import('./directory-store.js')).DirectoryStore.open(location, throttle);
}
