// A Kafka connection that does only what it is told, for tests of the wire itself.
import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { Reader } from '#ipc/codec/reader.js';
import { Writer } from '#ipc/codec/writer.js';
import { beginRequest, finishFrame, readResponseHeader } from '#ipc/kafka/header.js';

export function requestFrame(api, version, request, { correlationId = 1, clientId = 'test' } = {}) {
  const writer = new Writer();
  beginRequest(writer, api, version, correlationId, clientId);
  api.requestCodec(version).write(writer, request);
  finishFrame(writer);
  return writer.toBuffer();
}

/** `content` behind a size, which need not be its true one. */
export function sized(content, size = content.length) {
  const prefix = Buffer.alloc(4);
  prefix.writeInt32BE(size);
  return Buffer.concat([prefix, content]);
}

export class RawClient {
  isClosed = false;
  #chunks = [];
  #bytes = 0;
  #wake = () => {};
  #correlationId = 0;

  static async connect(port, tls) {
    const socket = tls ? connectTls({ port, host: '127.0.0.1', ...tls }) : connect(port, '127.0.0.1');
    await once(socket, tls ? 'secureConnect' : 'connect');
    return new RawClient(socket);
  }

  constructor(socket) {
    this.socket = socket.setNoDelay(true);
    socket.on('data', (chunk) => {
      this.#chunks.push(chunk);
      this.#bytes += chunk.length;
      this.#wake();
    });
    // A reset is one of the ways in which a broker hangs up, and `close` follows it.
    socket.on('error', (error) => {
      this.error = error;
    });
    this.closed = new Promise((resolve) => socket.on('close', resolve)).then(() => {
      this.isClosed = true;
      this.#wake();
    });
  }

  /** Returns the correlation id. */
  send(api, version, request, clientId = 'test') {
    this.socket.write(requestFrame(api, version, request, { correlationId: ++this.#correlationId, clientId }));
    return this.#correlationId;
  }

  /** The next frame without its size, or null if the connection closes first. */
  async frame() {
    if (!(await this.#gather(4))) return null;
    const size = this.#chunks[0].readInt32BE();
    if (!(await this.#gather(4 + size))) return null;
    const [all] = this.#chunks;
    this.#chunks[0] = all.subarray(4 + size);
    this.#bytes -= 4 + size;
    return all.subarray(4, 4 + size);
  }

  /** The next response with its `correlationId`, or null if the connection closes first. */
  async receive(api, version) {
    const frame = await this.frame();
    if (frame === null) return null;
    const reader = new Reader(frame);
    const correlationId = readResponseHeader(reader, api, version);
    const response = api.responseCodec(version).read(reader);
    if (reader.remaining > 0) throw new Error(`${reader.remaining} bytes follow the ${api.name} response`);
    return { ...response, correlationId };
  }

  call(api, version, request, clientId) {
    this.send(api, version, request, clientId);
    return this.receive(api, version);
  }

  close() {
    this.socket.destroy();
  }

  /** Joins at least `bytes` in the first chunk. */
  async #gather(bytes) {
    while (this.#bytes < bytes) {
      if (this.isClosed) return false;
      await new Promise((resolve) => {
        this.#wake = resolve;
      });
    }
    if (this.#chunks[0].length < bytes) this.#chunks = [Buffer.concat(this.#chunks)];
    return true;
  }
}
