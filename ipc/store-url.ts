import { fileURLToPath } from 'node:url';
import { OperatorError } from './errors.js';

export interface BucketLocation {
  readonly scheme: 's3' | 'azblob';
  readonly url: string;
  readonly bucket: string;
  /** Empty, or ending in a slash. */
  readonly prefix: string;
}

export interface DirectoryLocation {
  readonly scheme: 'file';
  readonly url: string;
  readonly directory: string;
}

export type StoreLocation = BucketLocation | DirectoryLocation;

/** --tiered-storage and --restore. */
export interface Tiering {
  readonly location: StoreLocation;
  readonly restore: boolean;
}

const FORMS = 's3://BUCKET/PREFIX, azblob://CONTAINER/PREFIX or file:///DIRECTORY';

/** Reads the value of --tiered-storage. Errors never repeat it, since a mistaken one may hold a secret. */
export function parseStoreUrl(url: string): StoreLocation {
  const parsed = URL.canParse(url) ? new URL(url) : null;
  if (parsed !== null && (parsed.username || parsed.password || parsed.search || parsed.hash || parsed.port)) {
    throw new OperatorError(
      `--tiered-storage takes only ${FORMS}. Endpoints and credentials come from AWS_* or AZURE_STORAGE_* variables.`,
    );
  }
  if (url.startsWith('file://') && parsed?.host === '' && !/%2f|%(?![0-9a-f]{2})/i.test(url)) {
    return { scheme: 'file', url, directory: fileURLToPath(parsed) };
  }
  const scheme = parsed?.protocol.slice(0, -1);
  if ((scheme !== 's3' && scheme !== 'azblob') || !parsed?.host) {
    throw new OperatorError(`--tiered-storage must be ${FORMS}.`);
  }
  // As in the services' own tools, the prefix is taken literally, without percent escapes.
  const folders = url.split('/').slice(3).filter(Boolean);
  if (folders.some((name) => name === '.' || name === '..')) {
    throw new OperatorError('The prefix in --tiered-storage must not contain "." or ".." as a folder.');
  }
  // A blob is stored under a slash in its place, and a listing of the prefix then finds nothing.
  if (scheme === 'azblob' && url.includes('\\')) {
    throw new OperatorError('Azure stores each backslash in --tiered-storage as a slash. Write a slash in its place.');
  }
  return { scheme, url, bucket: parsed.host, prefix: folders.map((name) => `${name}/`).join('') };
}
