import { nextTurn } from '../ipc/clock.js';
import type { Context } from './context.js';
import type { Log } from './log/log.js';

/** Logs whose states are built in one turn of the loop. */
const SLICE_LOGS = 64;
/** Enough to share the file system's own commits, and few enough that other I/O is not kept waiting. */
const SLICES_FLUSHING = 8;
const IDLE_TICKS = 5;
/** A disk overwrites faster than it adds blocks, so spare journal files wait this long for the next burst. */
const RESTING_TICKS = 60;
/** With very many logs a checkpoint is large, and must not become most of what is written. */
const GROWTH_PER_STATE_BYTE = 4;
const OVERDUE_FACTOR = 4;
/** A checkpoint flushes every busy file, so with many it comes later, by up to this factor. */
const BUSY_FACTOR = 3;

/** Decides when to record every log's state, which is what lets the journal's older files go. */
export class Checkpoints {
  private running: Promise<void> | null = null;
  /** The journal's size when the last finished checkpoint began. */
  private baseBytes = 0;
  private endBytes = 0;
  private stateBytes = 0;
  private bytesAtTick = 0;
  private idleTicks = 0;
  /** The most files that have waited to be written since the last checkpoint. */
  private busyFiles = 0;

  constructor(
    private readonly context: Context,
    private readonly logs: ReadonlyMap<number, Log>,
  ) {}

  /** The journal grows faster than checkpoints can free it. */
  get isOverdue(): boolean {
    return this.growthBytes > OVERDUE_FACTOR * this.limitBytes;
  }

  get isResting(): boolean {
    return this.idleTicks >= RESTING_TICKS;
  }

  onGrowth(): void {
    this.busyFiles = Math.max(this.busyFiles, this.context.writeBehind.waiting.size);
    if (this.growthBytes > this.limitBytes) this.start(this.filesPerCheckpoint);
  }

  /** An idle shard shortens its next recovery, and a full disk gets the journal's space back. */
  onTick(isFull: boolean): void {
    const { journal, sizes } = this.context;
    this.idleTicks = journal.writtenBytes === this.bytesAtTick ? this.idleTicks + 1 : 0;
    this.bytesAtTick = journal.writtenBytes;
    const isWorthwhile =
      journal.writtenBytes > this.endBytes && this.growthBytes > sizes.checkpointBytes / 16 + 2 * this.stateBytes;
    if (isWorthwhile && (isFull || this.idleTicks >= IDLE_TICKS)) this.start(isFull ? 0 : this.filesPerCheckpoint);
  }

  /** The first checkpoint of a generation, whose journal is still empty. */
  first(): Promise<void> {
    this.running = this.take(0, 0);
    return this.running;
  }

  /** Takes a checkpoint that begins after this call. */
  async now(): Promise<void> {
    while (this.running) await this.running;
    this.start(0);
    await this.running;
  }

  private get growthBytes(): number {
    return this.context.journal.writtenBytes - this.baseBytes;
  }

  private get limitBytes(): number {
    const { checkpointBytes, transferBytes } = this.context.sizes;
    const busyBytes = Math.min(this.busyFiles * transferBytes, BUSY_FACTOR * checkpointBytes);
    return Math.max(checkpointBytes, busyBytes, GROWTH_PER_STATE_BYTE * this.stateBytes);
  }

  private get filesPerCheckpoint(): number {
    return Math.ceil(this.limitBytes / this.context.sizes.journalFileBytes) + 1;
  }

  private start(spareCount: number): void {
    if (this.running) return;
    const { journal, background } = this.context;
    this.running = journal.roll().then((sequence) => this.take(sequence, spareCount));
    background.run(this.running);
  }

  private async take(sequence: number, spareCount: number): Promise<void> {
    const { journal, clock, sizes, background } = this.context;
    const { writtenBytes, stateBytes } = journal;
    const logs = [...this.logs.values()];
    const slices: Promise<unknown>[] = [];
    for (let first = 0; first < logs.length; first += SLICE_LOGS) {
      const slice = Promise.all(logs.slice(first, first + SLICE_LOGS).map((log) => log.checkpoint()));
      slices.push(slice);
      background.run(slice);
      await slices.at(-SLICES_FLUSHING);
      await (journal.queuedBytes > sizes.slabBytes ? journal.flushed() : nextTurn(clock));
    }
    await Promise.all(slices);
    await journal.forgetBefore(sequence, spareCount);
    this.baseBytes = writtenBytes;
    this.busyFiles = this.context.writeBehind.waiting.size;
    this.endBytes = journal.writtenBytes;
    this.stateBytes = journal.stateBytes - stateBytes;
    this.context.statistics.checkpoints++;
    this.running = null;
  }
}
