import type { StoredOffset, StoredTopics, TopicOffsets } from './records.js';

/** Roughly what an entry takes in memory, besides its text. */
const TOPIC_BYTES = 256;
const OFFSET_BYTES = 128;

export interface TopicEntry {
  readonly firstGroup: number;
  readonly partitions: Map<number, StoredOffset>;
}

function bytesOf(offset: { metadata: string } | undefined): number {
  return offset === undefined ? 0 : OFFSET_BYTES + Buffer.byteLength(offset.metadata);
}

/** The offsets of one group, or those that one transaction holds for it. */
export class OffsetTable {
  /** By topic name. */
  readonly topics = new Map<string, TopicEntry>();
  bytes = 0;

  /** The later commit wins, whichever is put first, and so does the later of two topics with one name. */
  put(name: string, firstGroup: number, offset: StoredOffset): void {
    let topic = this.topics.get(name);
    if (topic !== undefined && topic.firstGroup > firstGroup) return;
    if (topic === undefined || topic.firstGroup < firstGroup) {
      this.remove(name, [...(topic?.partitions.keys() ?? [])], Infinity);
      topic = { firstGroup, partitions: new Map() };
      this.topics.set(name, topic);
      this.bytes += TOPIC_BYTES;
    }
    const old = topic.partitions.get(offset.partitionIndex);
    if (old !== undefined && old.sequence > offset.sequence) return;
    topic.partitions.set(offset.partitionIndex, offset);
    this.bytes += bytesOf(offset) - bytesOf(old);
  }

  putAll(topics: StoredTopics): this {
    for (const { name, firstGroup, partitions } of topics) {
      for (const offset of partitions) this.put(name, firstGroup, offset);
    }
    return this;
  }

  remove(name: string, indexes: readonly number[], throughSequence: number): void {
    const partitions = this.topics.get(name)?.partitions;
    if (partitions === undefined) return;
    for (const index of indexes) {
      const offset = partitions.get(index);
      if (offset === undefined || offset.sequence > throughSequence) continue;
      partitions.delete(index);
      this.bytes -= bytesOf(offset);
    }
    if (partitions.size > 0) return;
    this.topics.delete(name);
    this.bytes -= TOPIC_BYTES;
  }

  /** The most that committing `topics` would add. What shrinks earns nothing, since a partition may be named many times. */
  growth(topics: TopicOffsets): number {
    let bytes = 0;
    for (const { name, partitions } of topics) {
      const old = this.topics.get(name)?.partitions;
      if (old === undefined) bytes += TOPIC_BYTES;
      for (const offset of partitions) bytes += Math.max(0, bytesOf(offset) - bytesOf(old?.get(offset.partitionIndex)));
    }
    return bytes;
  }

  list(): StoredTopics {
    return [...this.topics].map(([name, { firstGroup, partitions }]) => ({
      name,
      firstGroup,
      partitions: [...partitions.values()],
    }));
  }
}
