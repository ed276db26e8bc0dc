import { copyInto } from '../../ipc/codec/bytes.js';
import { FORMAT_VERSION } from '../../ipc/codec/compile.js';
import { OperatorError } from '../../ipc/errors.js';
import { BLOCK_BYTES, ceilToBlock, type Disk, isUnreadable } from '../disk/disk.js';
import {
  type CommitHeader,
  claimedLength,
  commitVersion,
  headerTemplate,
  isIntactCommit,
  journalPath,
  readHeader,
  type Stream,
} from './format.js';

export const RESTORE_ADVICE = 'restore the data directory, or empty it so that this node is rebuilt from its peers';

export function unreadable(file: string, code: string): string {
  return `${file} cannot be read (${code}). Fix that and start again. If it cannot be fixed, ${RESTORE_ADVICE}`;
}

/** Reads the commits of one stream through `window`, which is aligned memory. */
export class StreamReader {
  /** Where `findLast` met the beginning of a commit after the last intact one. */
  tornAt: string | null = null;
  private readonly template: Buffer;
  private held = { sequence: -1, from: 0, to: 0 };

  constructor(
    private readonly disk: Disk,
    readonly stream: Stream,
    private readonly sequences: readonly number[],
    private readonly window: Buffer,
  ) {
    this.template = headerTemplate(stream);
  }

  /** The newest intact commit, even if damage lies before it. Whatever follows it was torn, and never acknowledged. */
  async findLast(): Promise<CommitHeader | null> {
    this.held.sequence = -1;
    for (const sequence of this.sequences.toSorted((a, b) => b - a)) {
      let last: CommitHeader | null = null;
      let tornPosition: number | null = null;
      for (let position = 0; ;) {
        const block = await this.view(sequence, position, BLOCK_BYTES);
        if (block.length === 0) break;
        const commit = claimedLength(block, this.template, sequence) > 0 && (await this.commitAt(sequence, position));
        if (commit) [last, tornPosition] = [readHeader(commit), null];
        else if (commit === null) tornPosition ??= position;
        position += commit ? ceilToBlock(commit.length) : BLOCK_BYTES;
      }
      if (tornPosition !== null) {
        this.tornAt = `byte ${tornPosition} of ${this.disk.describe(journalPath(this.stream, sequence))}`;
      }
      if (last?.hasSuccessor && !this.sequences.includes(sequence + 1)) {
        throw this.corruption({ sequence: sequence + 1, position: 0 });
      }
      if (last) return last;
    }
    return null;
  }

  /** Every commit that is still needed, up to `last`. Each is valid until the next is asked for. */
  async *commits(last: CommitHeader): AsyncGenerator<Buffer> {
    this.held.sequence = -1;
    let expected: number | null = null;
    let stoppedAt = { sequence: last.oldestNeeded, position: 0 };
    for (let sequence = last.oldestNeeded; sequence <= last.sequence; sequence++) {
      let position = 0;
      for (let commit = await this.commitAt(sequence, 0); commit; commit = await this.commitAt(sequence, position)) {
        const { number } = readHeader(commit);
        if (number !== (expected ?? number)) throw this.corruption(stoppedAt);
        position += ceilToBlock(commit.length);
        stoppedAt = { sequence, position };
        expected = number + 1;
        yield commit;
        if (number === last.number) return;
      }
      if (position === 0) throw this.corruption({ sequence, position });
    }
    throw this.corruption(stoppedAt);
  }

  /** The files that were waiting to be recycled when `last` was written. */
  sparesBefore({ oldestNeeded }: CommitHeader): string[] {
    return this.sequences.filter((sequence) => sequence < oldestNeeded).map((spare) => journalPath(this.stream, spare));
  }

  private corruption({ sequence, position }: { sequence: number; position: number }): OperatorError {
    const path = this.disk.describe(journalPath(this.stream, sequence));
    return new OperatorError(`${path} is missing or damaged at byte ${position}: ${RESTORE_ADVICE}`);
  }

  private async commitAt(sequence: number, position: number): Promise<Buffer | null> {
    const block = await this.view(sequence, position, BLOCK_BYTES);
    const length = claimedLength(block, this.template, sequence);
    if (length === 0) return null;
    const version = commitVersion(block);
    if (version > FORMAT_VERSION) {
      const path = this.disk.describe(journalPath(this.stream, sequence));
      throw new OperatorError(
        `${path} has format ${version}, but this program reads up to ${FORMAT_VERSION}: upgrade it`,
      );
    }
    const commit = await this.view(sequence, position, length);
    return commit.length === length && isIntactCommit(commit) ? commit : null;
  }

  /** Up to `length` bytes from a block boundary; fewer at the end of the file. */
  private async view(sequence: number, position: number, length: number): Promise<Buffer> {
    const { window } = this;
    if (length > window.length) return this.assemble(sequence, position, length);
    if (this.held.sequence !== sequence || position < this.held.from || position + length > this.held.to) {
      const path = journalPath(this.stream, sequence);
      const bytes = await this.disk.read(path, position, [window]).catch((error) => {
        if (!isUnreadable(error)) throw error;
        throw new OperatorError(unreadable(this.disk.describe(path), error.code));
      });
      this.held = { sequence, from: position, to: position + bytes };
    }
    return window.subarray(position - this.held.from, Math.min(position + length, this.held.to) - this.held.from);
  }

  private async assemble(sequence: number, position: number, length: number): Promise<Buffer> {
    // A damaged length must not size an allocation, so first see that the file is that long.
    const lastBlock = await this.view(sequence, position + ceilToBlock(length) - BLOCK_BYTES, BLOCK_BYTES);
    const whole = Buffer.allocUnsafe(lastBlock.length === BLOCK_BYTES ? length : 0);
    for (let done = 0; done < whole.length; done += this.window.length) {
      copyInto(whole, done, await this.view(sequence, position + done, Math.min(this.window.length, length - done)));
    }
    return whole;
  }
}
