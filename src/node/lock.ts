/**
 * Keeps two brokers out of one data directory. Each listens on a socket of its own there, then calls on all the
 * others. The system closes a dead process's sockets, so nothing depends on process ids, which containers reuse.
 */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { OperatorError } from '../../ipc/errors.js';

/** A socket's path holds 104 bytes on macOS, and a few more on Linux. */
const LONGEST_FOLDER_BYTES = 80;

export interface Lock {
  release(): void;
}

async function isAnswering(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    // Anything else, such as the full queue of a paused process, means that someone may be there.
    return !['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

async function withShortPath<T>(folder: string, use: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(folder) <= LONGEST_FOLDER_BYTES) return use(folder);
  // Not the configured temporary directory, whose own path may be too long.
  const temporary = mkdtempSync('/tmp/millrace-');
  try {
    symlinkSync(folder, join(temporary, 'l'));
    return await use(join(temporary, 'l'));
  } finally {
    rmSync(temporary, { recursive: true });
  }
}

/** `directory` is absolute. Of two brokers that start at the same moment, both may be refused; never neither. */
export function lockDirectory(directory: string): Promise<Lock> {
  const folder = join(directory, 'lock');
  const own = randomBytes(6).toString('hex');
  const server = createServer((socket) => socket.destroy());
  const release = (): void => {
    server.close();
    rmSync(join(folder, own), { force: true });
  };

  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return withShortPath(folder, async (path) => {
    await once(server.listen(join(path, own)), 'listening');
    const others = readdirSync(folder).filter((name) => name !== own);
    const answers = await Promise.all(others.map((name) => isAnswering(join(path, name))));
    // A rival that called just before this socket listened took it for a dead one, and removed it.
    if (answers.includes(true) || !existsSync(join(folder, own))) {
      release();
      throw new OperatorError(
        `The data directory ${directory} is in use by another broker. Stop that one, or choose another with --data-dir.`,
      );
    }
    for (const name of others) rmSync(join(folder, name), { force: true });
    return { release };
  });
}
