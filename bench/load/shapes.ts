import { randomBytes } from 'node:crypto';
import { buildBatch, type NewBatch } from '../../ipc/records/build.js';

/** A produce load with `acks=all`, random uncompressed values and no keys. */
export interface Shape {
  readonly partitions: number;
  /** Divided among the leaders by their shares of the partitions, rounding up. */
  readonly connections: number;
  /** Unanswered requests on each connection. */
  readonly inFlight: number;
  readonly partitionsPerRequest: number;
  readonly recordsPerBatch: number;
  readonly recordBytes: number;
}

function shape(
  partitions: number,
  connections: number,
  inFlight: number,
  partitionsPerRequest: number,
  recordsPerBatch: number,
  recordBytes: number,
): Shape {
  return { partitions, connections, inFlight, partitionsPerRequest, recordsPerBatch, recordBytes };
}

export const SHAPES = {
  bulk: shape(12, 4, 5, 3, 120, 1000),
  small: shape(12, 48, 5, 1, 1, 180),
  wide: shape(1000, 8, 5, 50, 4, 900),
  single: shape(1, 1, 1, 1, 1, 900),
  'tiny-records': shape(12, 4, 5, 3, 1000, 10),
  'huge-records': shape(12, 4, 5, 1, 1, 1_000_000),
  'one-partition': shape(1, 4, 5, 1, 120, 1000),
  'many-partitions': shape(10_000, 8, 5, 50, 4, 900),
  'many-connections': shape(12, 1000, 1, 1, 1, 180),
} as const;

export function describeShape(shape: Shape): string {
  const { partitions, connections, inFlight, partitionsPerRequest, recordsPerBatch, recordBytes } = shape;
  const request = `${partitionsPerRequest} x ${recordsPerBatch} x ${recordBytes} B`;
  return `produce to ${partitions} partitions on ${connections} connections, ${inFlight} in flight, ${request} a request`;
}

export function randomBatch(shape: Shape, header: Omit<NewBatch, 'records'> = {}): Buffer {
  const records = Array.from({ length: shape.recordsPerBatch }, () => ({ value: randomBytes(shape.recordBytes) }));
  return buildBatch({ records, timestamp: Date.now(), ...header });
}
