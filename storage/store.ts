import assert from 'node:assert';
import type { Timer } from '../ipc/clock.js';
import { shardOf } from '../ipc/placement.js';
import { Background } from './background.js';
import { PAGE_BYTES } from './cache/pages.js';
import { Checkpoints } from './checkpoints.js';
import { type Context, type Surroundings, segmentContext } from './context.js';
import { type JournalFile, JournalFiles } from './journal/files.js';
import { journalPath, RecordKind } from './journal/format.js';
import { findSources, retireGenerationsBefore, type Source } from './journal/generations.js';
import { Journal } from './journal/journal.js';
import { Staging } from './journal/staging.js';
import { Log, type LogIdentity, type LogOwner, type Origin } from './log/log.js';
import { firstState, type LogState, stateCodec } from './log/state.js';
import { restoreStates } from './recovery.js';
import { SEGMENT_DIRECTORY } from './segments/format.js';
import { refuseSegmentsWithoutJournal, removeOrphans } from './segments/orphans.js';
import { SpaceWatch } from './space.js';
import { Statistics } from './statistics.js';

const TICK_MS = 1000;

export interface StoreOptions extends Surroundings {
  /** A UUID in base64url, fixed for the life of the data directory. */
  readonly directoryId: string;
  /** Higher at every start of the node, and the same on all its shards. */
  readonly generation: number;
  readonly shard: number;
  readonly shardCount: number;
  /** Called for each recovered log, before its snapshot is restored and its entries are replayed. */
  adopt(log: Log): LogOwner;
  /** A write or flush failed. It must stop the process. */
  onFailure(error: Error): void;
}

/** All the logs of one shard. */
export class Store {
  /** By group. */
  readonly logs = new Map<number, Log>();
  readonly context: Context;
  private readonly checkpoints: Checkpoints;
  private tickTimer: Timer | null = null;
  private nextSpaceCheckBytes = 0;
  private isServing = false;

  private constructor(
    private readonly options: StoreOptions,
    private readonly space: SpaceWatch,
    background: Background,
    staging: Staging,
    private readonly files: JournalFiles,
    firstFile: JournalFile,
  ) {
    const { generation, shard } = options;
    const shared = { ...segmentContext(options, background), statistics: new Statistics() };
    const journal = new Journal(
      {
        ...shared,
        stream: options,
        staging,
        files,
        detachEntries: (slab) => {
          for (const log of this.logs.values()) log.detachFrom(slab);
        },
        onGrowth: () => this.onGrowth(),
      },
      firstFile,
    );
    let nameCount = 0;
    this.context = {
      ...shared,
      journal,
      uniqueName: () => `${generation}-${shard}-${nameCount++}`,
      forget: (group) => this.logs.delete(group),
    };
    this.checkpoints = new Checkpoints(this.context, this.logs);
  }

  /** Resolves once every log of this shard is recovered, and durable in the new generation. */
  static async open(options: StoreOptions): Promise<Store> {
    const { disk, clock, sizes } = options;
    const space = new SpaceWatch(options);
    const background = new Background(clock, options.onFailure, () => space.onOutOfSpace());
    const staging = new Staging(disk, sizes);
    const [sources] = await Promise.all([findSources(disk, options, staging.window), space.check()]);
    if (sources.length === 0) await refuseSegmentsWithoutJournal(disk, options);
    await disk.makeDirectory(SEGMENT_DIRECTORY);
    const files = new JournalFiles(disk, options, background);
    const store = new Store(options, space, background, staging, files, await files.openFirst());
    await store.start(sources);
    return store;
  }

  /** The cache's memory, which the ranges of a `LogRead` address. On a real disk it is shared, at offset 0. */
  get arena(): Buffer {
    return this.context.cache.arena;
  }

  /** The age of the journal write in flight. */
  get stalledMs(): number {
    return this.context.journal.stalledMs;
  }

  get isFull(): boolean {
    return this.space.isFull;
  }

  /** Whether `bytes` more would leave the reserve untouched. */
  hasRoomFor(bytes: number): boolean {
    return !this.space.isFull && bytes <= this.space.slackBytes;
  }

  /** The disk is far behind: memory would grow if appends went on. */
  get isBacklogged(): boolean {
    const { journal, cache, sizes } = this.context;
    return cache.dirty.isSpent || journal.queuedBytes > sizes.slabCount * sizes.slabBytes || this.checkpoints.isOverdue;
  }

  statistics(): Statistics & { cacheUsedBytes: number } {
    return { ...this.context.statistics, cacheUsedBytes: this.context.cache.usedBytes };
  }

  create(identity: LogIdentity, adopt: (log: Log) => LogOwner, origin: Origin | null = null): Log {
    const { shard, shardCount } = this.options;
    assert(!this.logs.has(identity.group) && shardOf(identity.group, shardCount) === shard);
    const state = firstState(identity, origin);
    const log = this.addLog(state, adopt);
    // What the owner starts with, such as a group's first voters, is in no entry.
    state.snapshot.owner = log.owner.save();
    this.context.journal.record(RecordKind.state, { group: identity.group, commitTarget: 0 }, stateCodec.encode(state));
    return log;
  }

  /** Records every log's state, and frees the journal before it. */
  checkpoint(): Promise<void> {
    return this.checkpoints.now();
  }

  /** Call on one shard, once every shard's store has opened. */
  retireOlderGenerations(): Promise<void> {
    return retireGenerationsBefore(this.options.disk, this.options);
  }

  async close(): Promise<void> {
    const { background, journal, disk } = this.context;
    this.isServing = false;
    this.tickTimer?.cancel();
    background.closing = true;
    await this.files.trimSpares(0);
    // The journal holds everything, so a checkpoint only shortens the next start.
    if (!this.isFull) await this.checkpoint();
    await background.settle();
    await journal.close();
    await background.settle();
    await disk.close();
  }

  private addLog(state: LogState, adopt: (log: Log) => LogOwner): Log {
    const log = new Log(this.context, state);
    this.logs.set(log.group, log);
    log.owner = adopt(log);
    if (state.snapshot.owner) log.owner.restore(state.snapshot.owner);
    return log;
  }

  private async start(sources: readonly Source[]): Promise<void> {
    const { cache, background, disk, logger } = this.context;
    const pace = async (): Promise<void> => {
      while (cache.dirty.isSpent) await cache.dirty.room();
    };
    const replays: (() => Promise<void>)[] = [];
    for (const source of sources) {
      replays.push(
        await restoreStates(disk, source, { restore: (state) => this.addLog(state, this.options.adopt), pace }),
      );
      const { tornAt, stream } = source.reader;
      if (tornAt !== null) logger.warn(`dropped an incomplete write at ${tornAt}, as a crash or a power cut leaves`);
      // Files are about to be removed on the word of this journal, whose last commit may never have been flushed.
      await background.flush(() => disk.flush(journalPath(stream, source.last.sequence)));
      for (const path of source.reader.sparesBefore(source.last)) await disk.remove(path);
    }
    // Replay writes the unlisted segments again, and the disk may have no room for both copies.
    const listed = new Set([...this.logs.values()].flatMap(({ segments }) => segments.map(({ name }) => name)));
    background.run(removeOrphans(disk, this.options, listed));
    for (const replay of replays) await replay();
    // Another shard removes these journals, and an open file keeps its space.
    await disk.close();
    await pace();
    for (const log of this.logs.values()) log.finishReplay();
    // Rule 3: what was read back may never have been flushed, so it is written again before anyone sees it.
    await this.checkpoints.first();
    this.isServing = true;
    this.scheduleTick();
  }

  private onGrowth(): void {
    if (!this.isServing) return;
    const { journal, background, sizes } = this.context;
    this.checkpoints.onGrowth();
    if (journal.writtenBytes < this.nextSpaceCheckBytes) return;
    // Every shard of the node writes each byte twice, into the same free space.
    const safeBytes = Math.min(this.space.slackBytes / (4 * this.options.shardCount), sizes.checkpointBytes);
    this.nextSpaceCheckBytes = journal.writtenBytes + Math.max(safeBytes, sizes.slabBytes);
    background.run(this.checkSpace());
  }

  /** Takes every shard to have as many unwritten pages as this one. */
  private checkSpace(): Promise<void> {
    return this.space.check(this.options.shardCount * this.context.cache.dirty.used * PAGE_BYTES);
  }

  private scheduleTick(): void {
    const { clock, cache, background } = this.context;
    const tick = async (): Promise<void> => {
      cache.age++;
      await this.checkSpace();
      if (this.isFull || this.checkpoints.isResting) await this.files.trimSpares(0);
      if (!this.isServing) return;
      this.checkpoints.onTick(this.isFull);
      this.scheduleTick();
    };
    this.tickTimer = clock.after(TICK_MS, () => background.run(tick()));
  }
}
