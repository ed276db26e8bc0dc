/** `millrace log dump` and `millrace log verify`. */
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { OperatorError } from '../../ipc/errors.js';
import { openInspector } from '../../shards/entry.js';
import { lockDirectory } from '../node/lock.js';
import { readNodeFile } from '../node/node-file.js';

export interface LogFlags {
  readonly dataDir: string;
  readonly topic?: string;
  readonly partition?: number;
  readonly records?: boolean;
}

type Inspector = Awaited<ReturnType<typeof openInspector>>;

async function inspecting(flags: LogFlags, action: (inspector: Inspector) => Promise<void>): Promise<void> {
  const directory = resolve(flags.dataDir);
  const node = readNodeFile(directory);
  if (node === null)
    throw new OperatorError(`${directory} holds no Millrace data. Name the directory with --data-dir.`);
  const lock = await lockDirectory(directory);
  try {
    const inspector = await openInspector(directory, node.directoryId);
    await action(inspector);
    await inspector.close();
  } finally {
    lock.release();
  }
}

/** JSON escapes only some of the characters that a terminal obeys. */
function toLine(value: object): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value).replace(/[\p{Cc}\p{Cf}]/gu, (found) => found.split('').map(escapeUnit).join(''))}\n`;
}

export function dump(flags: LogFlags): Promise<void> {
  if (flags.records && flags.topic === undefined) throw new OperatorError('--records needs --topic.');
  return inspecting(flags, async (inspector) => {
    const lines = Readable.from(inspector.dump(flags, flags.records === true)).map(toLine);
    await pipeline(lines, process.stdout, { end: false }).catch((error) => {
      // A reader such as `head` has seen enough.
      if (error.code !== 'EPIPE') throw error;
    });
  });
}

export function verify(flags: LogFlags): Promise<void> {
  return inspecting(flags, async (inspector) => {
    const { logs, segments, bytes, damage } = await inspector.verify(flags);
    const result = damage.length === 0 ? 'no damage' : `${damage.length} damaged`;
    console.log([...damage, `Checked ${logs} logs, ${segments} segments and ${bytes} bytes: ${result}.`].join('\n'));
    if (damage.length > 0) process.exitCode = 1;
  });
}
