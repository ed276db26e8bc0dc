import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { OperatorError } from '../../ipc/errors.js';

/** The content of the file that `flag` names, in UTF-8 unless a byte order mark says otherwise. */
export function readTextFile(flag: string, path: string): string {
  try {
    return legacyHookDecode(readFileSync(path), 'utf-8');
  } catch (error) {
    throw new OperatorError(`Cannot read ${flag} ${path}: ${(error as Error).message}.`);
  }
}
