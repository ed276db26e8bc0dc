/**
 * The least that a Node program must do to make what a socket brings durable: copy it to aligned memory, write that
 * directly and synchronously, and answer. It checks and indexes nothing, and overwrites one small file in a circle.
 */
import { constants, openSync, write, writeSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { copyInto } from '../../ipc/codec/bytes.js';
import { Writer } from '../../ipc/codec/writer.js';
import { ApiVersions } from '../../ipc/kafka/apis/api-versions.js';
import { Produce } from '../../ipc/kafka/apis/produce.js';
import { beginResponse, finishFrame } from '../../ipc/kafka/header.js';
import { allocateAligned } from '../../storage/disk/memory.js';

const BLOCK_BYTES = 4096;
/** More than any shape has in flight. */
const HALF_BYTES = 32 << 20;
const FILE_BYTES = 8 * HALF_BYTES;
const VERSION = 3;
/** The size, key, version and correlation id of a request. */
const HEAD_BYTES = 12;

function template(api: typeof Produce | typeof ApiVersions, version: number, body: Buffer): Buffer {
  const writer = new Writer();
  beginResponse(writer, api, version, 0);
  writer.raw(body);
  finishFrame(writer);
  return writer.toBuffer();
}

const apiKeys = [{ apiKey: Produce.key, minVersion: VERSION, maxVersion: VERSION }];
const greeting = template(ApiVersions, 0, ApiVersions.responseCodec(0).encode({ apiKeys }));
const acknowledgement = template(Produce, VERSION, Produce.responseCodec(VERSION).encode({}));

const memory = allocateAligned(2 * HALF_BYTES);
const flags = constants.O_CREAT | constants.O_WRONLY | constants.O_DSYNC | constants.O_DIRECT;
const file = openSync(process.argv[2] as string, flags);
for (let at = 0; at < FILE_BYTES; at += HALF_BYTES) writeSync(file, memory, 0, HALF_BYTES, at);

let half = 0;
let filled = 0;
let position = 0;
let isWriting = false;
let owed = new Map<Socket, Buffer[]>();

function commit(): void {
  isWriting = owed.size > 0;
  if (!isWriting) return;
  const [answers, start, length] = [owed, half, Math.ceil(filled / BLOCK_BYTES) * BLOCK_BYTES];
  [owed, half, filled] = [new Map(), HALF_BYTES - half, 0];
  if (position + length > FILE_BYTES) position = 0;
  write(file, memory, start, length, position, (error) => {
    if (error !== null) throw error;
    position += length;
    commit();
    for (const [socket, frames] of answers) socket.write(Buffer.concat(frames));
  });
}

function serve(socket: Socket): void {
  const head = Buffer.alloc(HEAD_BYTES);
  let seen = 0;
  socket.on('error', () => socket.destroy());
  socket.on('data', (chunk: Buffer) => {
    copyInto(memory, half + filled, chunk);
    filled += chunk.length;
    for (let at = 0; at < chunk.length;) {
      const frameBytes = seen < HEAD_BYTES ? HEAD_BYTES : 4 + head.readInt32BE(0);
      const taken = Math.min(frameBytes - seen, chunk.length - at);
      if (seen < HEAD_BYTES) chunk.copy(head, seen, at, at + taken);
      seen += taken;
      at += taken;
      if (seen < frameBytes || frameBytes === HEAD_BYTES) continue;
      seen = 0;
      const answer = Buffer.from(head.readInt16BE(4) === Produce.key ? acknowledgement : greeting);
      answer.writeInt32BE(head.readInt32BE(8), 4);
      if (!owed.get(socket)?.push(answer)) owed.set(socket, [answer]);
    }
    if (isWriting || owed.size === 0) return;
    isWriting = true;
    setImmediate(commit);
  });
}

const server = createServer({ noDelay: true }, serve);
server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit());
