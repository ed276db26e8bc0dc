// Each of the project's own parsers, with valid inputs to start from.
import assert from 'node:assert';
import { readdirSync } from 'node:fs';
import { crc32c } from '@node-rs/crc32';
import * as fc from 'fast-check';
import { Exchange } from '#ipc/calls/exchange.js';
import { Handlers } from '#ipc/calls/handlers.js';
import { DecodeError, Reader } from '#ipc/codec/reader.js';
import { readRequestHeader, skipRequestTags } from '#ipc/kafka/header.js';
import { Connection } from '#ipc/links/connection.js';
import { HandshakeStep } from '#ipc/links/handshake.js';
import { BATCH_HEADER_BYTES, BATCH_PREFIX_BYTES, Compression, Field, sealBatch } from '#ipc/records/batch.js';
import { buildBatch } from '#ipc/records/build.js';
import { MAX_INFLATED_BYTES } from '#ipc/records/compression.js';
import { readRecords } from '#ipc/records/read.js';
import { storedCatalogue, storedOffsets } from '#shards/archive/cluster-backup.js';
import { storedIndex, storedManifest, storedPage } from '#shards/archive/stored.js';
import { Router } from '#src/gateway/router.js';
import { features, handlers } from '#src/kafka/index.js';
import { StreamReader } from '#storage/journal/reader.js';
import { requestFrame, sized } from '../support/raw-client.js';
import { valuesOf } from '../support/schemas.js';
import * as stores from '../support/store.js';

const BLOCK_BYTES = 4096;

function samples(type, version, flexible) {
  return fc.sample(valuesOf(type, version, flexible), { seed: 1, numRuns: 3 });
}

async function requests() {
  const router = new Router(handlers, features);
  const corpus = [];
  for (const { api } of router.handlers) {
    for (let version = api.versions[0]; version <= api.versions[1]; version++) {
      for (const request of await samples(api.request, version, version >= api.flexibleSince)) {
        corpus.push({ bytes: requestFrame(api, version, request).subarray(4) });
      }
    }
  }
  const parse = (bytes) => {
    const reader = new Reader(bytes);
    const { apiKey, version } = readRequestHeader(reader);
    const { api } = router.find(apiKey, version);
    skipRequestTags(reader, api, version);
    api.requestCodec(version).read(reader);
  };
  return { corpus, parse, refusals: ['DecodeError'] };
}

function batches() {
  const record = (at) => ({
    key: at % 2 ? null : `key ${at}`,
    value: 'value '.repeat(at * 9),
    headers: [{ key: 'h', value: 'v' }],
    timestamp: 1000 + at,
  });
  const corpus = Object.keys(Compression).flatMap((compression) =>
    [1, 5].map((length) => ({
      bytes: buildBatch({ compression, records: Array.from({ length }, (_, at) => record(at)) }),
    })),
  );
  const parse = (bytes, _sample, random) => {
    // A sender can always get the length and the checksum right.
    if (bytes.length >= BATCH_HEADER_BYTES && random.chance(0.95)) {
      bytes.writeInt32BE(bytes.length - BATCH_PREFIX_BYTES, Field.length);
      sealBatch(bytes);
    }
    Array.from(readRecords(bytes));
  };
  return { corpus, parse, refusals: ['DecodeError'], fixedBytes: MAX_INFLATED_BYTES };
}

/** Every call and notice that shard code exports, which includes all that a peer can send. */
async function declarations() {
  const files = readdirSync(new URL('../../dist/shards', import.meta.url), { recursive: true });
  const modules = await Promise.all(
    files.filter((file) => /\/.*\.js$/.test(file)).map((file) => import(`#shards/${file}`)),
  );
  const exported = modules.flatMap(Object.values).map((value) => (value?.call?.request ? value.call : value));
  return [...new Set(exported.filter((value) => value?.request?.read && Number.isInteger(value.id)))];
}

async function peerMessages() {
  const peerHandlers = new Handlers();
  const corpus = (await samples(HandshakeStep.type, 1, false)).map((step) => ({
    bytes: sized(HandshakeStep.encode(step)),
    isHandshake: true,
  }));
  for (const declaration of await declarations()) {
    peerHandlers.onNotice(declaration, () => {});
    const sender = new Exchange({ send: (frame) => corpus.push({ bytes: sized(frame.toBuffer()) }) }, peerHandlers);
    for (const message of await samples(declaration.request.type, 1, false)) sender.tell(declaration, message);
  }
  const receiver = new Exchange({ send() {} }, peerHandlers);
  const parse = (bytes, { isHandshake }, random) => {
    if (bytes.length >= 4 && random.chance(0.8)) bytes.writeInt32BE(bytes.length - 4);
    let refusal = null;
    const connection = new Connection({ start() {}, write() {}, close() {} }, null);
    const sink = {
      receive: (frame) => (isHandshake ? HandshakeStep.read(frame) : receiver.receive(frame)),
      closed(_reason, cause) {
        refusal = new DecodeError(cause);
      },
    };
    if (isHandshake) connection.start(sink);
    else connection.establish(sink);
    const cut = random.below(bytes.length);
    connection.receive(bytes.subarray(0, cut));
    connection.receive(bytes.subarray(cut));
    if (refusal !== null) throw refusal;
  };
  return { corpus, parse, refusals: ['DecodeError'] };
}

/** Whatever recovery takes from a journal with one mutated commit must be commits that were written, in their order. */
async function journal() {
  const node = await stores.StorageNode.started();
  const log = node.create(1);
  for (const bytes of [10, 2500, 300]) await node.write(log, [stores.batchOf(stores.padded('value', bytes))]);
  const original = node.disk.peek(node.disk.paths().find((path) => path.endsWith('.journal')));
  const window = Buffer.alloc(original.length + BLOCK_BYTES);
  const recover = async (file) => {
    const disk = { describe: String, read: async (_path, position, [target]) => file.subarray(position).copy(target) };
    const reader = new StreamReader(
      disk,
      { directoryId: stores.DIRECTORY_ID, generation: 1, shard: 0, shardCount: 1 },
      [0],
      window,
    );
    const [last, commits] = [await reader.findLast(), []];
    if (last !== null) for await (const commit of reader.commits(last)) commits.push(Buffer.from(commit));
    return commits;
  };
  const written = await recover(original);
  const corpus = written.map((bytes) => ({ bytes, position: original.indexOf(bytes) }));
  const file = Buffer.alloc(original.indexOf(written.at(-1)) + 2 * BLOCK_BYTES);
  const parse = async (bytes, { position }) => {
    original.copy(file);
    bytes.copy(file.fill(0, position, position + BLOCK_BYTES), position, 0, BLOCK_BYTES);
    const commits = await recover(file);
    assert(commits.length >= written.length - 1 && commits.every((commit, at) => commit.equals(written[at])));
  };
  return { corpus, parse, refusals: ['OperatorError'] };
}

/**
 * A consumer of a mutated segment gets an error, or as many records as were written, each of them undamaged. Kafka's
 * checksum does not cover a batch's offset, so one batch copied exactly over another, checksum and all, goes unnoticed.
 */
async function segments() {
  const node = await stores.StorageNode.started();
  const log = node.create(1);
  const { values, batches: written } = stores.numbered(4, 40);
  await node.write(log, written);
  const { file } = log.segments[0];
  log.history.roll();
  await node.run(file.flush(file.size));
  const parse = async (bytes) => {
    await node.run(node.disk.writeFile(file.path, bytes));
    log.context.cache.forget(file.pages);
    log.damage = null;
    log.owner.damage.length = 0;
    const read = await node.run(stores.valuesOf(log));
    assert(read.length === values.length && read.every((value) => values.includes(value)));
  };
  return { corpus: [{ bytes: node.disk.peek(file.path).subarray(0, file.size) }], parse, refusals: ['DamageError'] };
}

/** What the bucket holds besides records: manifests, their pages, object indexes and the cluster's catalogue. */
async function manifests() {
  const corpus = [];
  for (const stored of [storedManifest, storedPage, storedIndex, storedCatalogue, storedOffsets]) {
    for (const value of await samples(stored.codec.type, 1, false))
      corpus.push({ bytes: stored.encode(value), stored });
  }
  const parse = (bytes, { stored }, random) => {
    if (bytes.length >= 4 && random.chance(0.95)) bytes.writeUInt32BE(crc32c(bytes.subarray(4)));
    stored.decode('key', bytes);
  };
  return { corpus, parse, refusals: ['ObjectDamage'] };
}

export const TARGETS = { requests, batches, 'peer-messages': peerMessages, journal, segments, manifests };
