import type { Background } from '../background.js';
import type { RunWrite } from '../cache/placed-runs.js';
import type { Disk } from '../disk/disk.js';
import type { Segment } from '../segments/segment.js';
import type { Slab } from './staging.js';

interface Write {
  readonly segment: Segment;
  readonly from: number;
  to: number;
  readonly sources: Buffer[];
}

/** The blocks that one commit's pointers name. They are durable before that commit is written. */
export class PlacedWrites implements RunWrite {
  bytes = 0;
  isDone = false;
  private readonly completion = Promise.withResolvers<void>();
  readonly done: Promise<void> = this.completion.promise;
  private readonly writes: Write[] = [];
  private readonly lastWrites = new Map<Segment, Write>();
  private readonly slabs = new Set<Slab>();

  /** `blocks` lie in `slab`. */
  add(segment: Segment, from: number, blocks: Buffer, slab: Slab): void {
    let write = this.lastWrites.get(segment);
    if (write?.to !== from) {
      write = { segment, from, to: from, sources: [] };
      this.writes.push(write);
      this.lastWrites.set(segment, write);
      segment.pin();
    }
    write.sources.push(blocks);
    write.to += blocks.length;
    this.bytes += blocks.length;
    segment.file.placed.add(from, write.to, this);
    if (!this.slabs.has(slab)) slab.unwrittenCommits++;
    this.slabs.add(slab);
  }

  async run(disk: Disk, background: Background): Promise<void> {
    const write = ({ segment, from, sources }: Write): Promise<void> =>
      background.patiently(() => disk.writeDurably(segment.file.path, from, sources));
    await Promise.all(this.writes.map(write));
    for (const { segment } of this.writes) segment.unpin();
    for (const slab of this.slabs) slab.unwrittenCommits--;
    this.isDone = true;
    this.completion.resolve();
  }
}
