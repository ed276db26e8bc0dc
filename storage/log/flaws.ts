import type { FollowedPointer } from '../journal/pointer.js';
import type { RaftOffset } from '../offsets.js';

/** The damaged batches to which a log's journal records point, as replay meets them. */
export class Flaws {
  private found: { offset: RaftOffset; message: string }[] = [];

  get messages(): string[] {
    return this.found.map(({ message }) => message);
  }

  /** `offset` is where the pointer's batch starts. */
  note(offset: RaftOffset, { damage }: FollowedPointer): void {
    if (damage !== null) this.found.push({ offset, message: damage });
  }

  /** Damage to a batch that was removed later does no harm. */
  truncate(end: RaftOffset): void {
    this.found = this.found.filter(({ offset }) => offset < end);
  }

  /** What is wrong with the first damaged batch that starts from `from` up to `to`. */
  firstBetween(from: RaftOffset, to: RaftOffset): string | null {
    return this.found.find(({ offset }) => offset >= from && offset < to)?.message ?? null;
  }
}
