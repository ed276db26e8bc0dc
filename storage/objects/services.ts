import type { BucketLocation } from '../../ipc/store-url.js';
import type { ObjectStore } from './object-store.js';

/** Loads only the SDK that `location` needs. */
export async function connectTo(location: BucketLocation): Promise<ObjectStore> {
  if (location.scheme === 'azblob') return new (await import('./azure-store.js')).AzureStore(location);
  // The SDK would print advice about its own future versions into the log, once for each shard.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return new (await import('./s3-store.js')).S3Store(location);
}
