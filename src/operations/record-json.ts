/** A record as JSON. Bytes that are not UTF-8 become `{"base64": "..."}`, so that nothing is lost either way. */
import { isUtf8 } from 'node:buffer';
import { OperatorError } from '../../ipc/errors.js';
import type { NewRecord } from '../../ipc/records/build.js';
import type { StoredRecord } from '../../ipc/records/read.js';

export type JsonBytes = string | { readonly base64: string } | null;

export interface JsonRecord {
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
  readonly key: JsonBytes;
  readonly value: JsonBytes;
  readonly headers: readonly { readonly key: string; readonly value: JsonBytes }[];
}

function bytesToJson(bytes: Buffer | null): JsonBytes {
  if (bytes === null) return null;
  return isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') };
}

export function recordToJson(partition: number, { offset, timestamp, key, value, headers }: StoredRecord): JsonRecord {
  return {
    ...{ partition, offset, timestamp, key: bytesToJson(key), value: bytesToJson(value) },
    headers: headers.map(({ key, value }) => ({ key, value: bytesToJson(value) })),
  };
}

export function isObject(json: unknown): json is Record<string, unknown> {
  return typeof json === 'object' && json !== null && !Array.isArray(json);
}

/** JSON can spell half a character, which UTF-8 cannot. */
export function wellFormed(text: string, field: string): string {
  if (!text.isWellFormed()) throw new OperatorError(`"${field}" has half of a surrogate pair`);
  return text;
}

function bytesFromJson(json: unknown, field: string): Buffer | string | null {
  if (json === undefined || json === null) return null;
  if (typeof json === 'string') return wellFormed(json, field);
  if (isObject(json) && typeof json.base64 === 'string') {
    const bytes = Buffer.from(json.base64, 'base64');
    if (bytes.toString('base64') === json.base64) return bytes;
  }
  throw new OperatorError(`"${field}" must be a string, null or {"base64": "..."} with valid base64`);
}

function headersFromJson(json: unknown): NewRecord['headers'] {
  const list: unknown = isObject(json) ? Object.entries(json).map(([key, value]) => ({ key, value })) : (json ?? []);
  if (!Array.isArray(list) || !list.every((header) => isObject(header) && typeof header.key === 'string')) {
    throw new OperatorError('"headers" must be an object, or a list of objects with "key" and "value"');
  }
  return list.map(({ key, value }) => ({ key: wellFormed(key, 'headers'), value: bytesFromJson(value, key) }));
}

/** Takes what `recordToJson` gives, without its place. Only `value` is needed, since a null one deletes its key. */
export function recordFromJson(json: unknown): NewRecord {
  if (!isObject(json) || !('value' in json)) throw new OperatorError('it must be an object with a "value"');
  const { timestamp } = json;
  if (
    timestamp !== undefined &&
    !(typeof timestamp === 'number' && Number.isSafeInteger(timestamp) && timestamp >= -1)
  ) {
    throw new OperatorError('"timestamp" must be a count of milliseconds since 1970');
  }
  const [key, value] = [bytesFromJson(json.key, 'key'), bytesFromJson(json.value, 'value')];
  return { key, value, headers: headersFromJson(json.headers), timestamp };
}
