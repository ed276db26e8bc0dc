import { systemClock } from '../../ipc/clock.js';
import { OperatorError } from '../../ipc/errors.js';
import type { Surroundings } from '../context.js';
import { FileDisk } from '../disk/file-disk.js';
import { entrySpan } from '../log/entry.js';
import { copyEntries } from '../log/transfer.js';
import { DamageError } from '../log/types.js';
import { Scan } from '../segments/scan.js';
import { sizesFor } from '../sizes.js';
import { describeEntry, describeLog } from './describe.js';
import { type StoredLog, storedLogs } from './stopped-node.js';

const MEMORY_BYTES = 64 << 20;

export interface Selection {
  readonly topic?: string;
  readonly partition?: number;
}

export interface Verdict {
  logs: number;
  segments: number;
  bytes: number;
  /** One line for each damaged segment, or batch after the last checkpoint. */
  readonly damage: string[];
}

/** What `millrace log` does with a stopped node's files. */
export class Inspector {
  constructor(
    private readonly surroundings: Surroundings,
    private readonly directoryId: string,
  ) {}

  static of(directory: string, directoryId: string): Inspector {
    const limits = { ioCounter: new SharedArrayBuffer(4), backgroundLimit: 4, maxOpenFiles: 8 };
    const disk = new FileDisk({ directory, readOnly: true, ...limits });
    return new Inspector({ disk, clock: systemClock, sizes: sizesFor(MEMORY_BYTES), logger: console }, directoryId);
  }

  /** One object for each log and, if a topic is chosen, one for each of its entries. */
  async *dump(selection: Selection, withRecords: boolean): AsyncGenerator<object> {
    for await (const log of this.logs(selection)) {
      yield describeLog(log);
      if (selection.topic === undefined) continue;
      for (const segment of log.segments) {
        const scan = new Scan([segment], 0, segment.start);
        for (;;) {
          // One at a time, so that everything before a damaged entry is shown.
          const entry = await copyEntries(scan, 0, ({ buffer, at }) => entrySpan(buffer, at) > 0).catch(explain);
          if (entry.length === 0) break;
          yield describeEntry(entry, withRecords);
        }
      }
      for (const { bytes, offset, end } of log.journalled.all()) {
        const flaw = log.flaws.firstBetween(offset, end);
        if (flaw !== null) throw new OperatorError(`${flaw}.`);
        yield { ...describeEntry(bytes, withRecords), ...(end > log.committed && { uncommitted: true }) };
      }
    }
  }

  /** Checks the journals, and every entry of every segment. */
  async verify(selection: Selection): Promise<Verdict> {
    const verdict: Verdict = { logs: 0, segments: 0, bytes: 0, damage: [] };
    for await (const log of this.logs(selection)) {
      const { topic, partition } = log.state.identity;
      verdict.logs++;
      verdict.bytes += log.journalled.bytes;
      verdict.damage.push(...log.flaws.messages.map((message) => `${topic}-${partition}: ${message}`));
      for (const segment of log.segments) {
        verdict.segments++;
        verdict.bytes += segment.size;
        try {
          await new Scan([segment], 0, segment.start).finish({ appetiteBytes: Infinity, wants: () => true, take() {} });
        } catch (error) {
          if (!(error instanceof DamageError)) throw error;
          verdict.damage.push(`${topic}-${partition}: ${error.message}`);
        }
        await segment.file.discard();
      }
    }
    return verdict;
  }

  close(): Promise<void> {
    return this.surroundings.disk.close();
  }

  private async *logs({ topic, partition }: Selection): AsyncGenerator<StoredLog> {
    let found = topic === undefined && partition === undefined;
    const logs = storedLogs(this.surroundings, this.directoryId, (identity) => {
      return (topic ?? identity.topic) === identity.topic && (partition ?? identity.partition) === identity.partition;
    });
    for await (const log of logs) {
      found = true;
      yield log;
    }
    if (!found) throw new OperatorError('This node holds no such partition. "millrace log dump" lists those it has.');
  }
}

function explain(error: unknown): never {
  throw error instanceof DamageError ? new OperatorError(`${error.message}.`) : error;
}
