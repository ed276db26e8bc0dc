import type { StoreLocation } from '../../ipc/store-url.js';
import type { Throttle } from '../disk/throttle.js';
import type { ObjectStore } from './object-store.js';

/** Loads only the SDK that `location` needs. `throttle` is the process's cap on background file operations. */
export async function openObjectStore(location: StoreLocation, throttle: Throttle): Promise<ObjectStore> {
  switch (location.scheme) {
    case 'file':
      return (await import('./directory-store.js')).DirectoryStore.open(location, throttle);
    case 's3':
      // The SDK would print advice about its own future versions into the log, once for each shard.
      process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
      return new (await import('./s3-store.js')).S3Store(location);
    case 'azblob':
      return new (await import('./azure-store.js')).AzureStore(location);
  }
}
