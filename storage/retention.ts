import type { Log } from './log/log.js';
import type { KafkaOffset } from './offsets.js';

/** A negative limit is no limit. */
export interface Retention {
  readonly ms: number;
  readonly bytes: number;
}

/** The offset below which whole segments have outlived `retention`, the open one included, as in Kafka. */
export function retainedFrom(log: Log, { ms, bytes }: Retention, nowMs: number): KafkaOffset {
  let from = log.localStart;
  let excessBytes = bytes < 0 ? -1 : log.sizeBytes - bytes;
  for (const segment of log.segments) {
    excessBytes -= segment.size;
    const isEmpty = segment.kafka <= from;
    if (!isEmpty && excessBytes < 0 && (ms < 0 || nowMs - segment.latestMs <= ms)) break;
    if (!isEmpty) from = segment.kafka;
  }
  return from;
}

/** Deletes the local segments that hold nothing at or after `offset`. */
export async function evictBelow(log: Log, offset: KafkaOffset): Promise<void> {
  const { active } = log.history;
  if (active && active.base.kafka < active.kafka && active.kafka <= offset) log.history.roll();
  const count = log.segments.findIndex(({ sealed, kafka }) => !sealed || kafka > offset);
  await evictFirst(log, count < 0 ? log.segments.length : count);
}

export async function evictFirst(log: Log, count: number): Promise<void> {
  if (count > 0) await log.replaceSegments(log.segments.slice(0, count), []);
}
