/** The unit of direct I/O: positions, lengths and memory addresses are multiples of it. */
export const BLOCK_BYTES = 4096;

export function floorToBlock(bytes: number): number {
  return bytes - (bytes % BLOCK_BYTES);
}

export function ceilToBlock(bytes: number): number {
  return floorToBlock(bytes + BLOCK_BYTES - 1);
}

/** A file whose writes are durable when they complete, and never wait behind other I/O. */
export interface DurableFile {
  /** The file's length when it was opened. */
  readonly bytes: number;
  write(position: number, sources: readonly Buffer[], done: (error: Error | null) => void): void;
  close(): Promise<void>;
}

export interface Space {
  readonly totalBytes: number;
  readonly freeBytes: number;
}

/**
 * A data directory. Paths are relative to it. A new, renamed or removed name is durable only after `flushDirectory`.
 * Reads, writes and durable files take whole blocks of memory that came from `allocate`.
 */
export interface Disk {
  /** Zeroed, aligned memory that other threads can share. It costs nothing until it is touched. */
  allocate(bytes: number): Buffer;
  /** The path as an operator would type it. */
  describe(path: string): string;
  /** Resolves to the bytes read, which fall short only at the end of the file. A missing file reads as empty. */
  read(path: string, position: number, targets: readonly Buffer[]): Promise<number>;
  /** Creates the file if need be. The bytes are durable only after `flush`. */
  write(path: string, position: number, sources: readonly Buffer[]): Promise<void>;
  /** For a file that exists. Durable when it completes, and queued apart from other I/O. */
  writeDurably(path: string, position: number, sources: readonly Buffer[]): Promise<void>;
  flush(path: string): Promise<void>;
  openDurable(path: string): Promise<DurableFile>;
  /** A whole small file, or null if it is missing. */
  readFile(path: string): Promise<Buffer | null>;
  /** Replaces a small file, neither atomically nor durably. */
  writeFile(path: string, bytes: Buffer): Promise<void>;
  /** The names in a directory; none if it is missing. */
  list(path: string): Promise<string[]>;
  /** Does nothing if the directory exists. */
  makeDirectory(path: string): Promise<void>;
  flushDirectory(path: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  /** Removes a file, if it exists. */
  remove(path: string): Promise<void>;
  /** Removes a directory with all that it holds, if it exists. */
  removeDirectory(path: string): Promise<void>;
  space(): Promise<Space>;
  /** Closes the descriptors that are kept open. */
  close(): Promise<void>;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

export function isOutOfSpace(error: unknown): boolean {
  return hasCode(error, 'ENOSPC', 'EDQUOT');
}

/**
 * Whether a read failed through the fault of its file. Direct I/O passes on the device's own error, such as ENODATA for
 * a bad sector, so this names the errors that are the process's fault instead.
 */
export function isUnreadable(error: unknown): error is Error & { code: string } {
  const isSystemError = error instanceof Error && 'code' in error && !String(error.code).startsWith('ERR_');
  return isSystemError && !hasCode(error, 'EMFILE', 'ENFILE', 'ENOMEM', 'EINVAL', 'EBADF', 'EFAULT');
}
