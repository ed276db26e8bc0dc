import type { Surroundings } from './context.js';

const MIB = 1024 * 1024;

/** Says when the disk is too full for new records. The reserve lets checkpoints, deletes and retention go on. */
export class SpaceWatch {
  isFull = false;
  /** How much was free beyond the reserve at the last check. */
  slackBytes = 0;
  private checking = false;

  constructor(private readonly context: Surroundings) {}

  /** `owedBytes` are only in the journal so far. No journal file can go until they are in their segments too. */
  async check(owedBytes = 0): Promise<void> {
    if (this.checking) return;
    this.checking = true;
    const space = await this.context.disk.space();
    this.checking = false;
    const freeBytes = Math.max(0, space.freeBytes - owedBytes);
    const reserveBytes = Math.min(this.context.sizes.reserveBytes, space.totalBytes / 10);
    this.slackBytes = freeBytes - reserveBytes;
    // A margin keeps it from flapping.
    this.set(freeBytes < reserveBytes * (this.isFull ? 1.25 : 1), space.freeBytes, owedBytes);
  }

  onOutOfSpace(): void {
    this.set(true, 0, 0);
  }

  private set(isFull: boolean, freeBytes: number, owedBytes: number): void {
    if (isFull === this.isFull) return;
    this.isFull = isFull;
    const { disk, logger } = this.context;
    const where = `the disk of ${disk.describe('.')}`;
    const owed = owedBytes < MIB ? '' : `, and up to ${Math.floor(owedBytes / MIB)} MiB yet to be written`;
    const free = `${Math.floor(freeBytes / MIB)} MiB free${owed}`;
    if (isFull) logger.warn(`${where} has ${free}, so writes are refused: free some space or lower retention`);
    else logger.info(`${where} has ${free}, so writes are accepted again`);
  }
}
