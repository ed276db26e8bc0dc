/** `node.json`, which says whose data a directory holds and counts the starts. */
import { randomBytes } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  globSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { FORMAT_VERSION } from '../../ipc/codec/compile.js';
import { OperatorError } from '../../ipc/errors.js';

export interface NodeFile {
  readonly formatVersion: number;
  readonly directoryId: string;
  readonly nodeId: number;
  /** Orders the journals of successive starts. */
  readonly generation: number;
}

function flushDirectory(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Creates the directory so that it survives a power cut, with any missing parents. */
export function createDataDirectory(directory: string): void {
  const first = mkdirSync(directory, { recursive: true, mode: 0o700 });
  if (first === undefined) return;
  for (let made = directory; made.length >= first.length; made = dirname(made)) flushDirectory(dirname(made));
}

/** Throws a SyntaxError for anything but a node file. */
export function parseNodeFile(text: string): NodeFile {
  const { formatVersion, directoryId, nodeId, generation } = JSON.parse(text) ?? {};
  if (formatVersion > FORMAT_VERSION) {
    throw new OperatorError(
      `The data directory has format ${formatVersion}, and this Millrace reads up to ${FORMAT_VERSION}. Run a newer one.`,
    );
  }
  const areCounts = [formatVersion, nodeId, generation].every((value) => Number.isSafeInteger(value) && value >= 0);
  if (!areCounts || typeof directoryId !== 'string' || !/^[\w-]{22}$/.test(directoryId)) {
    throw new SyntaxError('a field is missing or wrong');
  }
  return { formatVersion, directoryId, nodeId, generation };
}

/** Null for a directory that no node has used. */
export function readNodeFile(directory: string): NodeFile | null {
  const path = join(directory, 'node.json');
  const cure = 'Restore it from a backup, or empty the directory to start this node afresh.';
  if (!existsSync(path)) {
    if (existsSync(join(directory, 'journal'))) throw new OperatorError(`${path} is missing beside a journal. ${cure}`);
    return null;
  }
  try {
    return parseNodeFile(readFileSync(path, 'utf8'));
  } catch (error) {
    throw error instanceof SyntaxError ? new OperatorError(`${path} is damaged. ${cure}`) : error;
  }
}

/** Counts this start, durably, before any journal bears its number. The caller holds the directory's lock. */
export function recordStart(directory: string, nodeId: number | undefined): NodeFile {
  const path = join(directory, 'node.json');
  const newId = randomBytes(16).toString('base64url');
  const last = readNodeFile(directory) ?? {
    formatVersion: FORMAT_VERSION,
    directoryId: newId,
    nodeId: nodeId ?? 0,
    generation: 0,
  };
  if (nodeId !== undefined && nodeId !== last.nodeId) {
    throw new OperatorError(
      `${directory} holds the data of node ${last.nodeId}, not ${nodeId}. Use --node-id ${last.nodeId}, or another --data-dir.`,
    );
  }
  // Under its old id, an emptied directory would vote as if it still had what it once acknowledged.
  const isEmptied = globSync(['membership', 'journal/*/*.journal'], { cwd: directory }).length === 0;
  const next = { ...last, directoryId: isEmptied ? newId : last.directoryId, generation: last.generation + 1 };
  writeFileSync(`${path}.new`, `${JSON.stringify(next, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
  flushDirectory(directory);
  return next;
}
