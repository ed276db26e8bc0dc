import { readFileSync } from 'node:fs';
import { OperatorError } from '../../ipc/errors.js';

/** The content of the file that `flag` names, without a byte order mark. */
export function readTextFile(flag: string, path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new OperatorError(`Cannot read ${flag} ${path}: ${(error as Error).message}.`);
  }
}
