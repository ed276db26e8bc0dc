import { DecodeError, Reader } from '../../ipc/codec/reader.js';
import { MAX_ELEMENTS, MAX_STRING_BYTES } from './limits.js';

/** A byte that is not UTF-8 decodes to a character of three bytes. */
const WORST_GROWTH = 3;

/** A reader with the limits that apply to what clients send. */
export class RequestReader extends Reader {
  override elementBudget = MAX_ELEMENTS;

  override text(length: number): string {
    if (length <= MAX_STRING_BYTES / WORST_GROWTH) return super.text(length);
    const text = length <= MAX_STRING_BYTES ? super.text(length) : null;
    if (text === null || Buffer.byteLength(text) > MAX_STRING_BYTES) {
      throw new DecodeError(`a string is longer than ${MAX_STRING_BYTES} bytes`);
    }
    return text;
  }
}
