import { readFileSync } from 'node:fs';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { OperatorError } from '../../ipc/errors.js';

/** Null for bytes that are not text. */
function textOf(bytes: Buffer): string | null {
  try {
    const text = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
    return text.includes('\0') ? null : text;
  } catch {
    return null;
  }
}

/** The content of the file that `flag` names, in UTF-8 unless a byte order mark says otherwise. */
export function readTextFile(flag: string, path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new OperatorError(`Cannot read ${flag} ${path}: ${(error as Error).message}.`);
  }
  const text = textOf(bytes);
  if (text === null) throw new OperatorError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return text;
}
