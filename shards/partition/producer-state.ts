/** What a partition remembers of its producers. It holds Kafka offsets, so it outlives the segments that they were in. */
import { array, type Decoded, int16, int32, int64, struct, union } from '../../ipc/codec/schema.js';
import * as batch from '../../ipc/records/batch.js';
import { asKafka, type KafkaOffset, kafkaOffset } from '../../storage/offsets.js';
import { NO_OFFSET, readMarker } from '../../storage/records/marker.js';
import { defineMachine } from '../machines/definition.js';
import { MachineId } from '../machines/ids.js';
import { NO_SERIAL } from '../transactions/serial.js';

/** As many as a client may have in flight. */
const REMEMBERED_BATCHES = 5;
const SEQUENCES = 2 ** 31;

const recentBatch = struct({ firstSequence: int32, lastSequence: int32, baseOffset: kafkaOffset, timestamp: int64 });
export type RecentBatch = Decoded<typeof recentBatch>;

const producer = struct({
  id: int64,
  epoch: int16,
  /** Of its last marker. */
  serial: int32,
  /** Of its last batch or marker. */
  lastOffset: kafkaOffset,
  lastTimestamp: int64,
  /** NO_OFFSET unless a transaction is open. */
  transactionStart: kafkaOffset,
  /** Of this epoch, oldest first. */
  recent: array(recentBatch),
});
/** Never changed in place, so that a leader's overlay can share it. */
export type Producer = Readonly<Decoded<typeof producer>>;

export interface ProducerState {
  readonly producers: Map<number, Producer>;
  /** Where each open transaction began, by producer, earliest first. */
  readonly open: Map<number, KafkaOffset>;
}

function lastSequenceOf(records: Buffer): number {
  return (batch.baseSequence(records) + batch.offsetCount(records) - 1) % SEQUENCES;
}

/** The producer after `records`, a batch or a marker, has been stored at `baseOffset`. */
export function afterBatch(before: Producer | undefined, records: Buffer, baseOffset: KafkaOffset): Producer {
  const epoch = batch.producerEpoch(records);
  const timestamp = batch.maxTimestamp(records);
  const marker = readMarker(records);
  let recent = before?.epoch === epoch ? before.recent : [];
  let transactionStart = NO_OFFSET;
  if (marker === null) {
    recent = recent.slice(1 - REMEMBERED_BATCHES);
    recent.push({
      firstSequence: batch.baseSequence(records),
      lastSequence: lastSequenceOf(records),
      baseOffset,
      timestamp,
    });
    transactionStart = before?.transactionStart ?? NO_OFFSET;
    if (transactionStart === NO_OFFSET && batch.isTransactional(records)) transactionStart = baseOffset;
  }
  return {
    id: batch.producerId(records),
    epoch,
    serial: marker?.coordinatorEpoch ?? before?.serial ?? NO_SERIAL,
    lastOffset: baseOffset,
    lastTimestamp: timestamp,
    transactionStart,
    recent,
  };
}

export function findOriginal(known: Producer, records: Buffer): RecentBatch | undefined {
  if (known.epoch !== batch.producerEpoch(records)) return undefined;
  const firstSequence = batch.baseSequence(records);
  for (const recent of known.recent) {
    if (recent.firstSequence === firstSequence && recent.lastSequence === lastSequenceOf(records)) return recent;
  }
  return undefined;
}

export function expectedSequence(known: Producer, epoch: number): number {
  const last = known.epoch === epoch ? known.recent.at(-1) : undefined;
  return last === undefined ? 0 : (last.lastSequence + 1) % SEQUENCES;
}

export const producerMachine = defineMachine({
  id: MachineId.producers,
  /** A producer that has written since `lastOffset` is kept. */
  command: union({ expire: struct({ id: int64, lastOffset: kafkaOffset }) }),
  snapshot: array(producer),
  create: (): ProducerState => ({ producers: new Map(), open: new Map() }),

  apply({ producers }, { id, lastOffset }): void {
    if (producers.get(id)?.lastOffset === lastOffset) producers.delete(id);
  },

  applyBatch({ producers, open }, { bytes }): void {
    const id = batch.producerId(bytes);
    if (id < 0) return;
    const after = afterBatch(producers.get(id), bytes, asKafka(batch.baseOffset(bytes)));
    producers.set(id, after);
    if (after.transactionStart !== NO_OFFSET) open.set(id, after.transactionStart);
    else if (open.size > 0) open.delete(id);
  },

  save: ({ producers }) => [...producers.values()],

  load(saved): ProducerState {
    const inTransaction = saved.filter(({ transactionStart }) => transactionStart !== NO_OFFSET);
    inTransaction.sort((a, b) => a.transactionStart - b.transactionStart);
    return {
      producers: new Map(saved.map((each) => [each.id, each])),
      open: new Map(inTransaction.map(({ id, transactionStart }) => [id, transactionStart])),
    };
  },
});
