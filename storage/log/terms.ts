import { type Decoded, int32, struct } from '../../ipc/codec/schema.js';
import { advance, earlier, type KafkaOffset, kafkaOffset, later, type RaftOffset, raftOffset } from '../offsets.js';
import { lastWhere } from '../search.js';
import { entryKafkaOffset, entrySpan, entryTerm, isHidden, type Place } from './entry.js';

export const termStart = struct({ term: int32, raft: raftOffset, kafka: kafkaOffset });
export type TermStart = Decoded<typeof termStart>;

/** Where each term begins. It serves both Raft's log matching and Kafka's leader epochs. */
export class Terms {
  /** 0 for an empty log. */
  last: number;

  constructor(private starts: TermStart[]) {
    this.last = starts.at(-1)?.term ?? 0;
  }

  begin(term: number, { raft, kafka }: Place): void {
    this.starts.push({ term, raft, kafka });
    this.last = term;
  }

  before(offset: RaftOffset): TermStart[] {
    return this.starts.filter(({ raft }) => raft < offset);
  }

  truncate(offset: RaftOffset): void {
    this.starts = this.before(offset);
    this.last = this.starts.at(-1)?.term ?? 0;
  }

  /** Forgets the terms that ended before `start`, but for that of the record just before it. */
  trim(start: Place): void {
    const first = lastWhere(this.starts, ({ raft, kafka }) => raft < start.raft && kafka <= start.kafka);
    if (first > 0) this.starts = this.starts.slice(first);
  }

  containing(offset: RaftOffset): TermStart | undefined {
    const last = this.starts.at(-1);
    return last && last.raft <= offset ? last : this.starts[lastWhere(this.starts, ({ raft }) => raft <= offset)];
  }

  /** The first term that is higher than `term`. */
  after(term: number): TermStart | undefined {
    return this.starts[lastWhere(this.starts, (start) => start.term <= term) + 1];
  }

  epochAt(offset: KafkaOffset): number {
    return this.starts[lastWhere(this.starts, ({ kafka }) => kafka <= offset)]?.term ?? -1;
  }

  /** False if the entry at `place` bears another term than this table says. Its checksum leaves that field out. */
  agreeWith(place: Place, buffer: Buffer, at: number): boolean {
    if (entrySpan(buffer, at) === 0) return true;
    const term = isHidden(buffer, at) ? this.containing(place.raft)?.term : this.epochAt(entryKafkaOffset(buffer, at));
    return term === undefined || term < 0 || term === entryTerm(buffer, at);
  }

  /** Kafka knows only the epochs that hold records between `start` and `end`, and the latest. */
  epochEnd(epoch: number, start: KafkaOffset, end: KafkaOffset): { epoch: number; end: KafkaOffset } | null {
    if (epoch < 0 || epoch > this.last || this.starts.length === 0) return null;
    if (epoch === this.last) return { epoch, end };
    const higher = this.after(epoch) as TermStart;
    const epochEnd = earlier(later(higher.kafka, start), end);
    const held = epochEnd > start ? this.epochAt(advance(epochEnd, -1)) : -1;
    return { epoch: held < 0 ? epoch : held, end: epochEnd };
  }
}
