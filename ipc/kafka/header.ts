/** The headers of Kafka's requests and responses. A frame's int32 size comes before them. */
import { writeInt32 } from '../codec/bytes.js';
import type { Reader } from '../codec/reader.js';
import type { Writer } from '../codec/writer.js';
import type { Api } from './api.js';

const API_VERSIONS_KEY = 18;
const SIZE_BYTES = 4;

type Layout = Pick<Api, 'key' | 'flexibleSince'>;

export interface RequestHeader {
  readonly apiKey: number;
  readonly version: number;
  readonly correlationId: number;
  /** Empty if the client sent null. */
  readonly clientId: string;
}

/** Reads the part that all versions share. Once the API is known, `skipRequestTags` moves on to the body. */
export function readRequestHeader(reader: Reader): RequestHeader {
  const apiKey = reader.int16();
  const version = reader.int16();
  const correlationId = reader.int32();
  const length = reader.int16();
  return { apiKey, version, correlationId, clientId: length > 0 ? reader.shortText(length) : '' };
}

export function skipRequestTags(reader: Reader, api: Layout, version: number): void {
  if (version >= api.flexibleSince) reader.skipTags();
}

/** Starts a request frame in an empty writer. The body follows, then `finishFrame`. */
export function beginRequest(
  writer: Writer,
  api: Layout,
  version: number,
  correlationId: number,
  clientId: string,
): void {
  writer.reserve(SIZE_BYTES);
  writer.int16(api.key);
  writer.int16(version);
  writer.int32(correlationId);
  writer.text(clientId, false);
  if (version >= api.flexibleSince) writer.uvarint(0);
}

/** Starts a response frame in an empty writer. The body follows, then `finishFrame`. */
export function beginResponse(writer: Writer, api: Layout, version: number, correlationId: number): void {
  writer.reserve(SIZE_BYTES);
  writer.int32(correlationId);
  if (responseHasTags(api, version)) writer.uvarint(0);
}

/** Fills in the size of the one frame that `writer` holds. */
export function finishFrame(writer: Writer): void {
  writeInt32(writer.buffer, writer.length - SIZE_BYTES, 0);
}

/** Moves on to the body and returns the correlation id. */
export function readResponseHeader(reader: Reader, api: Layout, version: number): number {
  const correlationId = reader.int32();
  if (responseHasTags(api, version)) reader.skipTags();
  return correlationId;
}

/** ApiVersions keeps the old header, since a client must read it before it knows what the broker speaks. */
function responseHasTags(api: Layout, version: number): boolean {
  return version >= api.flexibleSince && api.key !== API_VERSIONS_KEY;
}
