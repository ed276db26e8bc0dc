import { addAbortSignal, type Readable } from 'node:stream';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { lengthOf } from '../../ipc/codec/pieces.js';
import type { BucketLocation } from '../../ipc/store-url.js';
import { checksumOf } from '../checksummed.js';
import { createAgents } from './agents.js';
import { drain } from './drain.js';
import {
  type Body,
  type ByteRange,
  gather,
  type Listed,
  type ObjectStore,
  piecesOf,
  StoreError,
} from './object-store.js';
import { causeOf, Requests } from './requests.js';
import { withStreamsOf } from './streamed-body.js';

const CREDENTIALS = 'Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the profile or role, and its permissions.';
const WRONG_REGION = ['PermanentRedirect', 'AuthorizationHeaderMalformed'];
const BAD_TOKEN = ['CredentialsProviderError', 'ExpiredToken', 'InvalidToken'];

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : '';
}

function explain({ url, bucket }: BucketLocation, error: unknown): StoreError {
  const cause = causeOf(error);
  if (nameOf(error) === 'NoSuchBucket' || nameOf(error) === 'InvalidBucketName') {
    return new StoreError('noBucket', `The bucket "${bucket}" does not exist. Create it, or correct --tiered-storage.`);
  }
  if (WRONG_REGION.includes(nameOf(error)) || cause === 'Region is missing') {
    return new StoreError('noBucket', `Cannot find ${url} (${cause}). Set AWS_REGION to the bucket's region.`);
  }
  if (statusOf(error) === 401 || statusOf(error) === 403 || BAD_TOKEN.includes(nameOf(error))) {
    return new StoreError('denied', `Access to ${url} was denied (${nameOf(error)}: ${cause}). ${CREDENTIALS}`);
  }
  return new StoreError('unavailable', `The store ${url} is unavailable (${cause}).`);
}

function createClient(): S3Client {
  const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const customEndpoint = Boolean(AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL);
  return new S3Client({
    forcePathStyle: customEndpoint,
    // The SDK insists on a region even for servers that have none, and reads only the first of these.
    region: AWS_REGION || AWS_DEFAULT_REGION || (customEndpoint ? 'us-east-1' : undefined),
    // What is downloaded has checksums of its own, for each range.
    responseChecksumValidation: 'WHEN_REQUIRED',
    // Otherwise each large upload waits a round trip for leave to send, on a connection that is made for it alone.
    expectContinueHeader: false,
    requestHandler: { connectionTimeout: 5000, socketTimeout: 20_000, ...createAgents() },
  });
}

/** Amazon S3, or a server that speaks its protocol. The SDK makes three attempts at each request. */
export class S3Store implements ObjectStore {
  readonly url: string;
  private readonly client = createClient();
  private readonly requests = new Requests((error) => explain(this.location, error));

  constructor(private readonly location: BucketLocation) {
    this.url = location.url;
  }

  put(key: string, body: Body, checksum = checksumOf(piecesOf(body))): Promise<void> {
    return this.requests.run((abortSignal) => this.send(key, body, checksum, undefined, abortSignal));
  }

  putIfAbsent(key: string, body: Buffer): Promise<boolean> {
    return this.requests.run((abortSignal) =>
      this.send(key, body, checksumOf([body]), '*', abortSignal).then(
        () => true,
        (error) => (statusOf(error) === 412 ? false : Promise.reject(error)),
      ),
    );
  }

  get(key: string, range?: ByteRange): Promise<Buffer | null> {
    return gather(this, key, range);
  }

  stream(key: string, range: ByteRange | undefined, take: (piece: Buffer) => void): Promise<boolean> {
    const Range = range && `bytes=${range.position}-${range.position + range.bytes - 1}`;
    return this.requests.run(async (abortSignal) => {
      try {
        const answer = await this.client.send(new GetObjectCommand({ ...this.address(key), Range }), { abortSignal });
        await drain(addAbortSignal(abortSignal, answer.Body as Readable), take);
        return true;
      } catch (error) {
        if (nameOf(error) === 'NoSuchKey') return false;
        if (statusOf(error) === 416) return true;
        throw error;
      }
    });
  }

  async *list(folder: string): AsyncIterable<Listed> {
    const { Bucket, Key: Prefix } = this.address(folder);
    let ContinuationToken: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket, Prefix, Delimiter: '/', ContinuationToken });
      const page = await this.requests.run((abortSignal) => this.client.send(command, { abortSignal }));
      for (const { Key = '', Size = 0 } of page.Contents ?? []) {
        // A folder made in a web console is an empty object of the folder's own name.
        if (Key !== Prefix) yield { name: Key.slice(Prefix.length), bytes: Size };
      }
      for (const inner of page.CommonPrefixes ?? [])
        yield { name: inner.Prefix?.slice(Prefix.length, -1) ?? '', bytes: null };
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  }

  async remove(key: string): Promise<void> {
    await this.requests.run((abortSignal) =>
      this.client.send(new DeleteObjectCommand(this.address(key)), { abortSignal }),
    );
  }

  close(): void {
    this.requests.close();
    this.client.destroy();
  }

  private address(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.location.bucket, Key: this.location.prefix + key };
  }

  /** The server checks the body against a signed CRC. A signed SHA-256 would cost a pass over it. */
  private async send(
    key: string,
    body: Body,
    checksum: number,
    IfNoneMatch: string | undefined,
    abortSignal: AbortSignal,
  ): Promise<void> {
    const digest = Buffer.alloc(4);
    digest.writeUInt32BE(checksum);
    const command = new PutObjectCommand({
      ...this.address(key),
      ContentLength: lengthOf(piecesOf(body)),
      IfNoneMatch,
      ChecksumCRC32C: digest.toString('base64'),
    });
    command.middlewareStack.add(
      (next) => (input) => {
        (input.request as { headers: Record<string, string> }).headers['x-amz-content-sha256'] = 'UNSIGNED-PAYLOAD';
        return next(input);
      },
      { step: 'build' },
    );
    await withStreamsOf(body, (open) => {
      // The SDK takes pieces only as a stream, and never retries one. This step runs anew for each attempt.
      command.middlewareStack.add(
        (next) => (input) => next({ ...input, request: { ...(input.request as object), body: open() } }),
        { step: 'deserialize' },
      );
      return this.client.send(command, { abortSignal });
    });
  }
}
