import type { Warmable } from '../../ipc/warm.js';
import type { Commit, Participant } from '../journal/journal.js';
import { earlier, type RaftOffset } from '../offsets.js';

export interface Watched extends Warmable {
  durable: RaftOffset;
  /** What the log waits for, newest first. */
  lastMark: Watermark | null;
  onDurable(): void;
}

/**
 * Rule 1: how much of a log is durable. Each commit vouches for the end that the log had when it last wrote to that
 * commit, less whatever has been truncated since.
 */
export class Watermark implements Participant {
  private constructor(
    private readonly log: Watched,
    private commit: Commit | null,
    private end: RaftOffset,
    private previous: Watermark | null,
  ) {}

  static note(log: Watched, commit: Commit, end: RaftOffset): void {
    const last = log.lastMark;
    if (last?.commit === commit) {
      last.end = end;
      return;
    }
    log.lastMark = new Watermark(log, commit, end, last);
    commit.participants.push(log.lastMark);
  }

  static truncate(log: Watched, offset: RaftOffset): void {
    log.durable = earlier(log.durable, offset);
    for (let mark = log.lastMark; mark !== null; mark = mark.previous) mark.end = earlier(mark.end, offset);
  }

  warm(depth: number): number {
    return this.log.warm(depth);
  }

  onFlushed(): void {
    const { log } = this;
    this.commit = null;
    this.previous = null;
    if (log.lastMark === this) log.lastMark = null;
    log.durable = this.end;
    log.onDurable();
  }
}
