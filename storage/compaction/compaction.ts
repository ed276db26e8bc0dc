import type { Pool } from '../../ipc/pool.js';
import { entrySize, isHidden } from '../log/entry.js';
import type { Log } from '../log/log.js';
import { copyEntries } from '../log/transfer.js';
import { DamageError } from '../log/types.js';
import { asKafka, earlier, type KafkaOffset, later } from '../offsets.js';
import { segmentHeader } from '../segments/format.js';
import { Scan } from '../segments/scan.js';
import { Segment, whilePinned } from '../segments/segment.js';
import { KeyMap, type KeyMemory } from './key-map.js';
import { type CompactionPolicy, isDirty, type Plan } from './plan.js';
import { type Chunk, CleanBatches, ClearKeys, MapKeys, type Rules } from './tasks.js';

/** Records' times are stored as distances from the horizon, which must stay exact. */
const LAST_HORIZON_MS = 2 ** 51;

export interface CompactionOptions {
  readonly pool: Pool;
  /** The most memory for keys. When they do not fit, a round cleans less, and the next goes on from there. */
  readonly mapBytes: number;
  isCancelled(): boolean;
}

/** Chunks go to the pool and back in shared memory. Copies would be cloned twice each way, and collected on the gateway. */
interface Workspace {
  readonly input: Buffer;
  readonly output: SharedArrayBuffer;
  /** Resident only as far as a round has used it. V8 is in no hurry to free shared memory, so new maps would pile up. */
  readonly keys: SharedArrayBuffer;
}

/** By store. A round takes the workspace for as long as it runs. */
const spareWorkspaces = new WeakMap<Log['context'], Workspace>();

function takeWorkspace({ context }: Log, mapBytes: number): Workspace {
  const spare = spareWorkspaces.get(context);
  spareWorkspaces.delete(context);
  const keyBytes = KeyMap.bytesFor(Infinity, mapBytes);
  if (spare?.keys.byteLength === keyBytes) return spare;
  const { transferBytes } = context.sizes;
  const input = Buffer.from(new SharedArrayBuffer(transferBytes));
  return { input, output: new SharedArrayBuffer(transferBytes), keys: new SharedArrayBuffer(keyBytes) };
}

/**
 * One round of compaction. The shard reads and writes, in pieces that never hold its loop, and the pool does the rest.
 * Segments are replaced front to back, each in one durable step, so that a tombstone never goes before the records
 * that it deletes, wherever the round is cut short.
 */
export class Compaction {
  private readonly keys: KeyMemory;
  private readonly workspace: Workspace;
  private readonly from: KafkaOffset;
  private readonly end: KafkaOffset;
  private openProducers: ReadonlySet<number> = new Set();

  constructor(
    private readonly log: Log,
    private readonly plan: Plan,
    private readonly policy: CompactionPolicy,
    private readonly options: CompactionOptions,
  ) {
    this.end = (plan.segments.at(-1) as Segment).kafka;
    this.from = plan.segments.find(isDirty)?.cleanEnd ?? this.end;
    this.workspace = takeWorkspace(log, options.mapBytes);
    this.keys = new Uint8Array(this.workspace.keys, 0, KeyMap.bytesFor(this.end - this.from, options.mapBytes));
  }

  /** Call in the turn in which the plan was made. True if it replaced all that it meant to. */
  async run(): Promise<boolean> {
    try {
      return await this.log.guard(this.round());
    } catch (error) {
      if (error instanceof DamageError) return false;
      throw error;
    } finally {
      spareWorkspaces.set(this.log.context, this.workspace);
    }
  }

  private async round(): Promise<boolean> {
    const { log, plan, policy } = this;
    await this.options.pool.run(ClearKeys, this.keys);
    const mappedEnd = await this.mapKeys();
    if (mappedEnd === null) return false;
    const segments = plan.segments.filter(({ base }) => base.kafka < mappedEnd || mappedEnd === this.end);
    const nowMs = log.context.clock.now();
    const rules: Rules = {
      start: log.kafkaStart,
      mappedEnd,
      lastEnd: (segments.at(-1) as Segment).kafka,
      nowMs,
      deleteHorizonMs:
        policy.deleteRetentionMs === null ? null : Math.min(nowMs + policy.deleteRetentionMs, LAST_HORIZON_MS),
    };
    for (const run of mergeable(segments, log.history.settings.segmentBytes)) {
      if (!(await this.replace(run, rules))) return false;
    }
    return true;
  }

  /** Retention, an install or a drop can take segments away between any two steps. */
  private mayUse(segments: readonly Segment[]): boolean {
    return !this.options.isCancelled() && this.log.segments.includes(segments[0] as Segment);
  }

  /** Resolves to the offset below which every key is in the map, or to null if it was cut short. */
  private async mapKeys(): Promise<KafkaOffset | null> {
    const dirty = this.plan.segments.filter(isDirty);
    if (dirty.length === 0) return this.end;
    let filledAt: number | null = null;
    const isWhole = await this.forEachChunk(dirty, async (chunk) => {
      filledAt = await this.options.pool.run(MapKeys, { ...chunk, from: this.from });
      return filledAt === null;
    });
    if (filledAt !== null) return asKafka(filledAt);
    return isWhole ? this.end : null;
  }

  /** False if it was cut short, or `visit` said to stop. */
  private async forEachChunk(
    segments: readonly Segment[],
    visit: (chunk: Chunk) => Promise<boolean>,
  ): Promise<boolean> {
    const { log, keys } = this;
    if (!this.mayUse(segments)) return false;
    const scan = new Scan(segments, 0, (segments[0] as Segment).start);
    return whilePinned(segments, async () => {
      while (this.mayUse(segments)) {
        const from = scan.kafka;
        const batches = await copyEntries(
          scan,
          log.context.sizes.transferBytes,
          ({ buffer, at }) => !isHidden(buffer, at),
          this.workspace.input,
        );
        if (batches.length === 0) return true;
        const aborted = await log.abortedBetween(from, scan.kafka);
        if (!this.mayUse(segments) || !(await visit({ batches, aborted, keys }))) break;
      }
      return false;
    });
  }

  private async replace(run: readonly Segment[], rules: Rules): Promise<boolean> {
    const { log } = this;
    const runBytes = run.reduce((sum, { size }) => sum + size, 0);
    // Filling the disk would stall every log of the node. Others write to it too, so each chunk asks again.
    const hasFree = async (bytes: number): Promise<boolean> => (await log.context.disk.space()).freeBytes > bytes;
    if (!(await hasFree(2 * runBytes)) || !this.mayUse(run)) return false;
    const { base, createdMs } = run[0] as Segment;
    const last = run.at(-1) as Segment;
    const output = Segment.empty(log.context, log.group, base, {
      compacted: true,
      cleanEnd: later(base.kafka, earlier(asKafka(rules.mappedEnd), last.kafka)),
      createdMs,
      modifiedMs: last.modifiedMs,
    });
    let isReplaced = false;
    try {
      await appendAll(output, segmentHeader(log.identity, base, Math.max(0, log.epochAt(base.kafka)), true));
      const visit = async (chunk: Chunk): Promise<boolean> =>
        (await hasFree(runBytes)) && this.clean(chunk, rules, output);
      if (!(await this.forEachChunk(run, visit))) return false;
      output.seal(last);
      isReplaced = this.mayUse(run);
      if (isReplaced) await log.replaceSegments(run, [output]);
      return isReplaced;
    } finally {
      if (!isReplaced) output.discard();
    }
  }

  private async clean(chunk: Chunk, rules: Rules, output: Segment): Promise<true> {
    const { openProducers } = this;
    const cleaned = await this.options.pool.run(CleanBatches, {
      ...chunk,
      ...rules,
      openProducers,
      space: this.workspace.output,
    });
    this.openProducers = cleaned.openProducers;
    const { batches, nextHorizonMs } = cleaned;
    const isSooner = output.deleteHorizonMs < 0 || nextHorizonMs < output.deleteHorizonMs;
    if (nextHorizonMs !== Infinity && isSooner) output.deleteHorizonMs = nextHorizonMs;
    await appendAll(output, Buffer.from(batches.buffer, batches.byteOffset, batches.length));
    await output.file.drain();
    return true;
  }
}

async function appendAll(segment: Segment, entries: Buffer): Promise<void> {
  const { dirty } = segment.context.cache;
  for (let at = 0; at < entries.length; at += entrySize(entries, at)) {
    while (dirty.isSpent) await dirty.room();
    segment.append(entries.subarray(at, at + entrySize(entries, at)));
  }
}

/** Runs of consecutive segments that fit in one. */
function mergeable(segments: readonly Segment[], segmentBytes: number): Segment[][] {
  const runs: Segment[][] = [];
  let bytes = Infinity;
  for (const segment of segments) {
    bytes += segment.size;
    if (bytes > segmentBytes) {
      runs.push([]);
      bytes = segment.size;
    }
    runs.at(-1)?.push(segment);
  }
  return runs;
}
