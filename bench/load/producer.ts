import type { TopicMetadata } from '../../ipc/client/client.js';
import type { Connection, Encoded, Receiver } from '../../ipc/client/connection.js';
import { KafkaError } from '../../ipc/client/errors.js';
import { produceRequest } from '../../ipc/client/records.js';
import type { Reader } from '../../ipc/codec/reader.js';
import { Produce } from '../../ipc/kafka/apis/produce.js';
import { Latencies } from '../measure.js';
import { Ledger } from './ledger.js';
import { chunks, deal, type Route } from './routes.js';
import { randomBatch, type Shape } from './shapes.js';

export interface ProducerOptions {
  /** It stops by itself once it has sent this much. */
  readonly maxBytes: number;
  /** Sent in place of the shape's random batch. */
  readonly batch?: Buffer;
  /** Error codes are counted in `refusals`, and do not end the load. */
  readonly tolerant?: boolean;
  readonly onSent?: (partitions: readonly number[], atMs: number) => void;
}

interface Prepared {
  readonly request: Encoded<typeof Produce>;
  readonly partitions: readonly number[];
}

/** One connection, which sends its requests in rotation. */
class Lane implements Receiver {
  private readonly sentAtMs: number[] = [];
  private sent = 0;
  private answers = 0;

  constructor(
    private readonly producer: Producer,
    readonly connection: Connection,
    private readonly rotation: readonly Prepared[],
  ) {}

  send(): void {
    const prepared = this.rotation[this.sent++ % this.rotation.length] as Prepared;
    const now = performance.now();
    this.sentAtMs.push(now);
    this.connection.send(prepared.request, this);
    this.producer.sent(prepared, now);
  }

  answered(body: Reader): void {
    const prepared = this.rotation[this.answers++ % this.rotation.length] as Prepared;
    if (this.producer.answered(prepared, body, this.sentAtMs.shift() as number)) this.send();
  }

  failed(error: Error): void {
    this.producer.fail(error);
  }
}

/** A produce load whose requests are encoded once. It makes no promise or closure for a request. */
export class Producer {
  /** Records acknowledged so far. */
  records = 0;
  refusals = 0;
  readonly latencies = new Latencies();
  readonly ledger: Ledger;
  private readonly ending = Promise.withResolvers<void>();
  /** Resolves when the load has stopped, for whatever reason, and has all its answers. `finish` tells of failure. */
  readonly ended: Promise<void> = this.ending.promise;

  private readonly lanes: Lane[] = [];
  private readonly batch: Buffer;
  private state: 'closed loop' | 'open loop' | 'stopped' = 'stopped';
  private unanswered = 0;
  private sentBytes = 0;
  private failure: Error | null = null;
  private pacer: NodeJS.Timeout | undefined;

  constructor(
    private readonly topic: TopicMetadata,
    readonly shape: Shape,
    private readonly options: ProducerOptions,
  ) {
    this.batch = options.batch ?? randomBatch(shape);
    this.ledger = new Ledger(topic.name, shape.partitions, this.batch, shape.recordsPerBatch);
  }

  async connect(routes: readonly Route[]): Promise<this> {
    const { connections, partitions, partitionsPerRequest } = this.shape;
    for (const route of routes) {
      const share = Math.ceil((connections * route.partitions.length) / partitions);
      for (const hand of deal(chunks(route.partitions, partitionsPerRequest), share)) {
        const connection = await route.connect();
        const rotation = hand.map((chunk) => {
          const batches = chunk.map((index) => ({ index, records: this.batch }));
          return { partitions: chunk, request: connection.encode(Produce, produceRequest(this.topic, batches)) };
        });
        this.lanes.push(new Lane(this, connection, rotation));
      }
    }
    return this;
  }

  /** Each answer releases the next request. */
  saturate(): void {
    this.state = 'closed loop';
    for (let depth = 0; depth < this.shape.inFlight; depth++) for (const lane of this.lanes) lane.send();
  }

  /** Requests leave on a schedule, checked every millisecond, however late their answers are. */
  pace(recordsPerSecond: number): void {
    this.state = 'open loop';
    const requestsPerMs = recordsPerSecond / (1000 * this.shape.partitionsPerRequest * this.shape.recordsPerBatch);
    const startMs = performance.now();
    let sent = 0;
    this.pacer = setInterval(() => {
      const due = (performance.now() - startMs) * requestsPerMs;
      for (; sent < due && this.state === 'open loop'; sent++) this.lanes[sent % this.lanes.length]?.send();
    }, 1);
  }

  /** Stops sending, and waits for what is in flight. Throws if the load failed. */
  async finish(): Promise<void> {
    this.stop();
    await this.ended;
    this.close();
    if (this.failure !== null) throw this.failure;
  }

  close(): void {
    this.stop();
    for (const { connection } of this.lanes) connection.close();
  }

  sent({ request, partitions }: Prepared, atMs: number): void {
    this.unanswered++;
    this.sentBytes += request.frame.length;
    this.options.onSent?.(partitions, atMs);
    if (this.sentBytes >= this.options.maxBytes) this.stop();
  }

  /** Returns whether the lane should send again. */
  answered({ request, partitions }: Prepared, body: Reader, sentAtMs: number): boolean {
    this.latencies.record(performance.now() - sentAtMs);
    let accepted = partitions.length;
    for (const { partitionResponses } of Produce.responseCodec(request.version).read(body).responses) {
      for (const { index, errorCode, errorMessage, baseOffset } of partitionResponses) {
        if (errorCode === 0) {
          this.ledger.acknowledge(index, baseOffset);
          continue;
        }
        accepted--;
        this.refusals++;
        if (!this.options.tolerant) this.fail(new KafkaError(errorCode, errorMessage));
      }
    }
    this.records += accepted * this.shape.recordsPerBatch;
    if (--this.unanswered === 0 && this.state === 'stopped') this.ending.resolve();
    return this.state === 'closed loop';
  }

  fail(error: Error): void {
    this.failure ??= error;
    this.stop();
    this.ending.resolve();
  }

  private stop(): void {
    this.state = 'stopped';
    clearInterval(this.pacer);
    if (this.unanswered === 0) this.ending.resolve();
  }
}
