import type { Commit, Participant } from '../journal/journal.js';
import { earlier, type RaftOffset } from '../offsets.js';

/**
 * Rule 1: how much of a log is durable. Each commit vouches for the end that the log had when it last wrote to that
 * commit, less whatever has been truncated since.
 */
export class Watermark implements Participant {
  /** One for each commit that the log is waiting for, oldest first. */
  private readonly ends: RaftOffset[] = [];
  private lastCommit: Commit | null = null;

  constructor(
    public durable: RaftOffset,
    private readonly onDurable: () => void,
  ) {}

  note(commit: Commit, end: RaftOffset): void {
    if (commit === this.lastCommit) {
      this.ends[this.ends.length - 1] = end;
      return;
    }
    this.lastCommit = commit;
    this.ends.push(end);
    commit.participants.push(this);
  }

  truncate(offset: RaftOffset): void {
    this.durable = earlier(this.durable, offset);
    for (const [index, end] of this.ends.entries()) this.ends[index] = earlier(end, offset);
  }

  onFlushed(): void {
    this.durable = this.ends.shift() as RaftOffset;
    if (this.ends.length === 0) this.lastCommit = null;
    this.onDurable();
  }
}
