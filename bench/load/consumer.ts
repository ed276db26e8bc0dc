import type { TopicMetadata } from '../../ipc/client/client.js';
import type { Connection } from '../../ipc/client/connection.js';
import { firstError } from '../../ipc/client/errors.js';
import { fetchRequest } from '../../ipc/client/records.js';
import type { Reader } from '../../ipc/codec/reader.js';
import { Fetch } from '../../ipc/kafka/apis/fetch.js';
import { BATCH_HEADER_BYTES, baseOffset, batchBytes, endOffset } from '../../ipc/records/batch.js';
import { CheckFailed } from './ledger.js';
import { deal, type Route } from './routes.js';

const MAX_WAIT_MS = 100;
/** How long a consumer may get nothing while it is owed records. */
const STALL_MS = 30_000;

/**
 * Reads a topic from offset 0, with the Java consumer's fetch sizes, on connections that share out the partitions.
 * It looks at batch headers only, and checks that offsets follow each other.
 */
export class Consumer {
  records = 0;
  bytes = 0;

  private readonly offsets: number[];
  private readonly lanes: { connection: Connection; partitions: readonly number[] }[] = [];
  private ends: readonly number[] | null = null;
  private progressAtMs = 0;
  private failure: Error | null = null;
  private running: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly topic: TopicMetadata,
    private readonly onBatch?: (partition: number, offset: number) => void,
  ) {
    this.offsets = topic.partitions.map(() => 0);
  }

  async connect(routes: readonly Route[], connections: number): Promise<this> {
    for (const route of routes) {
      const count = Math.min(route.partitions.length, Math.ceil(connections / routes.length));
      for (const partitions of deal(route.partitions, count)) {
        this.lanes.push({ connection: await route.connect(), partitions });
      }
    }
    return this;
  }

  start(): void {
    this.running = Promise.all(this.lanes.map(({ connection, partitions }) => this.read(connection, partitions)));
  }

  /** Reads on until each partition has reached its offset in `ends`. Throws if the load failed. */
  async finish(ends: readonly number[]): Promise<void> {
    this.ends = ends;
    this.progressAtMs = performance.now();
    await this.running;
    this.close();
    if (this.failure !== null) throw this.failure;
  }

  close(): void {
    for (const { connection } of this.lanes) connection.close();
  }

  private read(connection: Connection, partitions: readonly number[]): Promise<void> {
    const version = connection.versionOf(Fetch);
    return new Promise((resolve) => {
      const failed = (error: Error): void => {
        this.failure ??= error;
        resolve();
      };
      const ask = (): void => {
        const positions = partitions
          .map((partition) => ({ partition, fetchOffset: this.offsets[partition] as number }))
          .filter(({ partition, fetchOffset }) => fetchOffset < (this.ends?.[partition] ?? Infinity));
        const request = fetchRequest(this.topic, positions, { maxWaitMs: MAX_WAIT_MS });
        if (positions.length === 0) resolve();
        else connection.send(connection.encode(Fetch, request, version), { answered, failed });
      };
      const answered = (body: Reader): void => {
        const error = this.take(body, version);
        if (error === null) ask();
        else failed(error);
      };
      ask();
    });
  }

  private take(body: Reader, version: number): Error | null {
    const response = Fetch.responseCodec(version).read(body);
    if (response.errorCode !== 0) return firstError(response);
    const before = this.records;
    for (const { partitions } of response.responses) {
      for (const { partitionIndex, errorCode, records } of partitions) {
        if (errorCode !== 0) return firstError(response);
        if (records !== null && !this.walk(partitionIndex, records)) {
          return new CheckFailed(`partition ${partitionIndex} has a gap at offset ${this.offsets[partitionIndex]}`);
        }
      }
    }
    if (this.ends === null) return null;
    if (this.records > before) this.progressAtMs = performance.now();
    return performance.now() - this.progressAtMs < STALL_MS ? null : new CheckFailed('acknowledged records never came');
  }

  private walk(partition: number, records: Buffer): boolean {
    let at = 0;
    while (records.length - at >= BATCH_HEADER_BYTES && at + batchBytes(records, at) <= records.length) {
      const offset = baseOffset(records, at);
      if (offset !== this.offsets[partition]) return false;
      const end = endOffset(records, at);
      this.offsets[partition] = end;
      this.records += end - offset;
      this.onBatch?.(partition, offset);
      at += batchBytes(records, at);
    }
    this.bytes += at;
    return true;
  }
}
