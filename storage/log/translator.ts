import { type Decoded, int64, struct } from '../../ipc/codec/schema.js';
import { type KafkaOffset, kafkaOffset, type RaftOffset, raftOffset, toKafka } from '../offsets.js';
import { lastWhere } from '../search.js';

/** `count` hidden entries in a row, the first at `raft`, all just before the record at `kafka`. */
export const hiddenRun = struct({ raft: raftOffset, kafka: kafkaOffset, count: int64 });
export type HiddenRun = Decoded<typeof hiddenRun>;

/** Maps Raft offsets to Kafka offsets by counting the hidden entries before them. */
export class Translator {
  constructor(private runs: HiddenRun[]) {}

  noteHidden(raft: RaftOffset, kafka: KafkaOffset): void {
    const last = this.runs.at(-1);
    if (last?.kafka === kafka) last.count++;
    else this.runs.push({ raft, kafka, count: 1 });
  }

  /** The Kafka offset of the first record at or after `offset`, which must not have been trimmed. */
  toKafka(offset: RaftOffset): KafkaOffset {
    const { runs } = this;
    const last = runs.at(-1);
    const run = last && last.raft <= offset ? last : runs[lastWhere(runs, ({ raft }) => raft <= offset)];
    return toKafka(offset, run ? run.raft - run.kafka + Math.min(run.count, offset - run.raft) : 0);
  }

  before(offset: RaftOffset): HiddenRun[] {
    return this.runs
      .filter(({ raft }) => raft < offset)
      .map(({ raft, kafka, count }) => ({ raft, kafka, count: Math.min(count, offset - raft) }));
  }

  truncate(offset: RaftOffset): void {
    this.runs = this.before(offset);
  }

  /** Keeps what is needed to translate `start` and all after it. */
  trim(start: RaftOffset): void {
    const first = lastWhere(this.runs, ({ raft }) => raft < start);
    if (first > 0) this.runs = this.runs.slice(first);
  }
}
