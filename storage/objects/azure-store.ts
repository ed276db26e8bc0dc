import { createHash } from 'node:crypto';
import { addAbortSignal, type Readable } from 'node:stream';
import {
  BlobServiceClient,
  type BlockBlobClient,
  type ContainerClient,
  RestError,
  StorageSharedKeyCredential,
} from '@azure/storage-blob';
import { lengthOf } from '../../ipc/codec/pieces.js';
import type { BucketLocation } from '../../ipc/store-url.js';
import { drain } from './drain.js';
import {
  type Body,
  type ByteRange,
  gather,
  type Listed,
  type ObjectStore,
  piecesOf,
  requireIntact,
  StoreError,
} from './object-store.js';
import { causeOf, Requests } from './requests.js';
import { withStreamsOf } from './streamed-body.js';

const CREDENTIALS = 'AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT and AZURE_STORAGE_KEY';
/** The SDK's default waits 4 s and more between attempts, which is longer than a fetch should hang. */
const OPTIONS = { retryOptions: { maxTries: 3, retryDelayInMs: 200, maxRetryDelayInMs: 2000 } };

/** Azure refuses an upload that does not match this. */
function md5Of(body: Body): Buffer {
  return piecesOf(body)
    .reduce((hash, piece) => hash.update(piece), createHash('md5'))
    .digest();
}

function statusOf(error: unknown): number | undefined {
  return error instanceof RestError ? error.statusCode : undefined;
}

function codeOf(error: unknown): string | undefined {
  return error instanceof RestError ? (error.response?.headers.get('x-ms-error-code') ?? error.code) : undefined;
}

/** The SDK's message for an answer without a body is the word "undefined". */
function reasonOf(error: unknown): string {
  const status = statusOf(error);
  return status !== undefined && status >= 300 ? (codeOf(error) ?? `HTTP ${status}`) : causeOf(error);
}

function explain({ url, bucket }: BucketLocation, error: unknown): StoreError {
  if (codeOf(error) === 'ContainerNotFound' || codeOf(error) === 'InvalidResourceName') {
    return new StoreError(
      'noBucket',
      `The container "${bucket}" does not exist. Create it, or correct --tiered-storage.`,
    );
  }
  if (statusOf(error) === 401 || statusOf(error) === 403) {
    return new StoreError('denied', `Access to ${url} was denied (${reasonOf(error)}). Check ${CREDENTIALS}.`);
  }
  return new StoreError('unavailable', `The store ${url} is unavailable (${reasonOf(error)}).`);
}

function connect({ url }: BucketLocation): BlobServiceClient {
  const {
    AZURE_STORAGE_CONNECTION_STRING: connection,
    AZURE_STORAGE_ACCOUNT: account,
    AZURE_STORAGE_KEY: key,
  } = process.env;
  try {
    if (connection) return BlobServiceClient.fromConnectionString(connection, OPTIONS);
    if (account && key) {
      const credential = new StorageSharedKeyCredential(account, key);
      return new BlobServiceClient(`https://${account}.blob.core.windows.net`, credential, OPTIONS);
    }
  } catch {
    // The SDK's own message may quote the secret.
    throw new StoreError('denied', `The credentials for ${url} are malformed. Check ${CREDENTIALS}.`);
  }
  throw new StoreError('denied', `There are no credentials for ${url}. Set ${CREDENTIALS}.`);
}

/** Block blobs in Azure Blob Storage. */
export class AzureStore implements ObjectStore {
  readonly url: string;
  private readonly container: ContainerClient;
  private readonly requests = new Requests((error) => explain(this.location, error));

  constructor(private readonly location: BucketLocation) {
    this.url = location.url;
    this.container = connect(location).getContainerClient(location.bucket);
  }

  async put(key: string, body: Body, checksum?: number): Promise<void> {
    const bytes = lengthOf(piecesOf(body));
    const transactionalContentMD5 = md5Of(body);
    requireIntact(key, body, checksum);
    await this.requests.run((abortSignal) =>
      withStreamsOf(body, (open) => this.blob(key).upload(open, bytes, { abortSignal, transactionalContentMD5 })),
    );
  }

  putIfAbsent(key: string, body: Buffer): Promise<boolean> {
    return this.requests.run((abortSignal) =>
      this.blob(key)
        .upload(body, body.length, {
          abortSignal,
          transactionalContentMD5: md5Of(body),
          conditions: { ifNoneMatch: '*' },
        })
        .then(
          () => true,
          (error) => (codeOf(error) === 'BlobAlreadyExists' || statusOf(error) === 412 ? false : Promise.reject(error)),
        ),
    );
  }

  get(key: string, range?: ByteRange): Promise<Buffer | null> {
    return gather(this, key, range);
  }

  stream(key: string, range: ByteRange | undefined, take: (piece: Buffer) => void): Promise<boolean> {
    return this.requests.run(async (abortSignal) => {
      try {
        const { readableStreamBody } = await this.blob(key).download(range?.position, range?.bytes, { abortSignal });
        await drain(addAbortSignal(abortSignal, readableStreamBody as Readable), take);
        return true;
      } catch (error) {
        if (codeOf(error) === 'BlobNotFound') return false;
        if (statusOf(error) === 416) return true;
        throw error;
      }
    });
  }

  async *list(folder: string): AsyncIterable<Listed> {
    const prefix = this.location.prefix + folder;
    let continuationToken: string | undefined;
    do {
      const page = await this.requests.run((abortSignal) =>
        this.container.listBlobsByHierarchy('/', { prefix, abortSignal }).byPage({ continuationToken }).next(),
      );
      if (page.done) return;
      for (const { name, properties } of page.value.segment.blobItems) {
        // Some tools make a folder as an empty blob of the folder's own name.
        if (name !== prefix) yield { name: name.slice(prefix.length), bytes: properties.contentLength ?? 0 };
      }
      for (const { name } of page.value.segment.blobPrefixes ?? [])
        yield { name: name.slice(prefix.length, -1), bytes: null };
      continuationToken = page.value.continuationToken;
    } while (continuationToken);
  }

  async remove(key: string): Promise<void> {
    await this.requests.run((abortSignal) => this.blob(key).deleteIfExists({ abortSignal }));
  }

  close(): void {
    this.requests.close();
  }

  private blob(key: string): BlockBlobClient {
    return this.container.getBlockBlobClient(this.location.prefix + key);
  }
}
