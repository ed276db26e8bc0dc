import type { Background } from '../background.js';
import type { Disk, DurableFile } from '../disk/disk.js';
import { generationPath, JOURNAL_DIRECTORY, journalPath, type Stream } from './format.js';

export interface JournalFile {
  readonly sequence: number;
  readonly handle: DurableFile;
  position: number;
  /** How much of the file has ever been written. */
  length: number;
}

/** Makes, recycles and removes the files of one stream. */
export class JournalFiles {
  /** Files below `oldestKept` that wait to be renamed and overwritten. */
  private spares: number[] = [];
  private oldestKept = 0;

  constructor(
    private readonly disk: Disk,
    private readonly stream: Stream,
    private readonly background: Background,
  ) {}

  async openFirst(): Promise<JournalFile> {
    await this.disk.makeDirectory(generationPath(this.stream.generation));
    const [file] = await Promise.all([
      this.open(0),
      this.disk.flushDirectory(JOURNAL_DIRECTORY),
      this.disk.flushDirectory('.'),
    ]);
    return file;
  }

  async open(sequence: number): Promise<JournalFile> {
    const { disk, stream, background } = this;
    const path = journalPath(stream, sequence);
    const spare = this.spares.shift();
    if (spare !== undefined) await background.patiently(() => disk.rename(journalPath(stream, spare), path));
    const handle = await background.patiently(() => disk.openDurable(path));
    await background.flush(() => disk.flushDirectory(generationPath(stream.generation)));
    return { sequence, handle, position: 0, length: handle.bytes };
  }

  /** Gives up the files below `sequence`, and keeps at most `spareCount` of them for reuse. */
  async release(sequence: number, spareCount: number): Promise<void> {
    while (this.oldestKept < sequence) this.spares.push(this.oldestKept++);
    await this.trimSpares(spareCount);
  }

  async trimSpares(count: number): Promise<void> {
    for (const sequence of this.spares.splice(count)) await this.disk.remove(journalPath(this.stream, sequence));
  }
}
