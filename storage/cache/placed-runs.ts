/** The write that puts a run on the disk, durably. */
export interface RunWrite {
  readonly isDone: boolean;
  readonly done: Promise<void>;
}

export const ALREADY_WRITTEN: RunWrite = { isDone: true, done: Promise.resolve() };

/** Whole blocks of a file. */
export interface Run {
  readonly from: number;
  to: number;
  readonly write: RunWrite;
}

/** The blocks that were placed in a file before their entries were committed, and so must not be written behind. */
export class PlacedRuns {
  /** In order. */
  private runs: Run[] = [];

  get end(): number {
    return this.runs.at(-1)?.to ?? 0;
  }

  add(from: number, to: number, write: RunWrite): void {
    const last = this.runs.at(-1);
    if (last?.to === from && last.write === write) last.to = to;
    else this.runs.push({ from, to, write });
  }

  /** The first run that ends after `position`. Those before it are forgotten. */
  after(position: number): Run | undefined {
    while (this.runs.length > 0 && (this.runs[0] as Run).to <= position) this.runs.shift();
    return this.runs[0];
  }

  /** How far the disk already has the blocks from `position` on. */
  doneFrom(position: number): number {
    let end = position;
    this.after(position);
    for (const { from, to, write } of this.runs) {
      if (from > end || !write.isDone) break;
      end = to;
    }
    return end;
  }

  forgetFrom(position: number): void {
    this.runs = this.runs.filter(({ from }) => from < position);
    const last = this.runs.at(-1);
    if (last) last.to = Math.min(last.to, position);
  }
}
