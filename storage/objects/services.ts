import type { BucketLocation } from '../../ipc/store-url.js';
import type { ObjectStore } from './object-store.js';

/** Loads only the SDK that `location` needs. */
export async function connectTo(location: BucketLocation): Promise<ObjectStore> {
  if (location.scheme === 'azblob') return new (await import('./azure-store.js')).AzureStore(location);
  return new (await import('./s3-store.js')).S3Store(location);
}
