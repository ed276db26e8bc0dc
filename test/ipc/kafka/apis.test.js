import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';

import * as fc from 'fast-check';
import kafkajs from 'kafkajs';
import t from 'tap';
import { codec } from '#ipc/codec/compile.js';
import { Reader } from '#ipc/codec/reader.js';
import { allVersions } from '#ipc/codec/schema.js';
import { Writer } from '#ipc/codec/writer.js';
import { ConsumerProtocolSubscription } from '#ipc/kafka/consumer-protocol.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import * as header from '#ipc/kafka/header.js';
import { valuesOf } from '../../support/schemas.js';

const apis = {};
for (const file of readdirSync(new URL('../../../ipc/kafka/apis', import.meta.url))) {
  Object.assign(apis, await import(`#ipc/kafka/apis/${file.replace(/ts$/, 'js')}`));
}

t.test('every version of every message survives the wire, and a crossing between threads', async (t) => {
  for (const api of Object.values(apis).filter(({ requestCodec }) => requestCodec !== undefined)) {
    const roundTrips = async (side) => {
      const crossing = codec(allVersions(api[side]));
      for (let version = api.versions[0]; version <= api.versions[1]; version++) {
        const wire = api[`${side}Codec`](version);
        for (const value of await fc.sample(valuesOf(api[side], version, version >= api.flexibleSince), {
          seed: 1,
          numRuns: 2,
        })) {
          assert.deepEqual(wire.decode(wire.encode(value)), value);
          assert.deepEqual(crossing.decode(crossing.encode(value)), value);
        }
      }
    };
    await t.resolves(Promise.all(['request', 'response'].map(roundTrips)), api.name);
  }
});

t.test('records and offset metadata that are left out are empty, not null', async (t) => {
  const sent = (api, version, response) =>
    api.responseCodec(version).decode(api.responseCodec(version).encode(response));
  const fetched = sent(apis.Fetch, 12, {
    responses: [{ topic: 'a', partitions: [{ partitionIndex: 0, errorCode: 3 }] }],
  });
  t.strictSame(fetched.responses[0].partitions[0].records, Buffer.alloc(0));
  const offsets = sent(apis.OffsetFetch, 5, { topics: [{ name: 'a', partitions: [{ partitionIndex: 0 }] }] });
  t.equal(offsets.topics[0].partitions[0].metadata, '');
});

t.test('a request header keeps its classic client id in flexible versions', async (t) => {
  const writer = new Writer();
  header.beginRequest(writer, apis.Metadata, 9, 7, 'id');
  header.finishFrame(writer);
  const frame = writer.toBuffer();
  t.equal(frame.toString('hex'), '0000000d' + '0003' + '0009' + '00000007' + '00026964' + '00');
  const reader = new Reader(frame, 4);
  t.same(header.readRequestHeader(reader), { apiKey: 3, version: 9, correlationId: 7, clientId: 'id' });
  header.skipRequestTags(reader, apis.Metadata, 9);
  t.equal(reader.remaining, 0);
});

t.test('only ApiVersions keeps the classic response header in flexible versions', async (t) => {
  for (const [api, version, expected] of [
    [apis.Metadata, 8, '0000000400000007'],
    [apis.Metadata, 9, '000000050000000700'],
    [apis.ApiVersions, 3, '0000000400000007'],
  ]) {
    const writer = new Writer();
    header.beginResponse(writer, api, version, 7);
    header.finishFrame(writer);
    t.equal(writer.toBuffer().toString('hex'), expected);
    const reader = new Reader(writer.toBuffer(), 4);
    t.same([header.readResponseHeader(reader, api, version), reader.remaining], [7, 0]);
  }
});

t.test('subscriptions of another client, of a later version and of another format', async (t) => {
  const { MemberMetadata } = kafkajs.AssignerProtocol;
  t.same(ConsumerProtocolSubscription.parse(MemberMetadata.encode({ version: 0, topics: ['a'] })).topics, ['a']);
  const later = Buffer.concat([ConsumerProtocolSubscription.encode({ topics: ['b'], rackId: 'r' }), Buffer.of(1, 2)]);
  later.writeInt16BE(9);
  t.match(ConsumerProtocolSubscription.parse(later), { topics: ['b'], rackId: 'r', version: 3 });
  t.equal(ConsumerProtocolSubscription.parse(Buffer.from('{"json":true}')), null);
  t.equal(ConsumerProtocolSubscription.parse(Buffer.of(0xff, 0xff)), null);
});

t.test('error names', async (t) => {
  t.same([16, 9999].map(errorName), ['NOT_COORDINATOR', 'ERROR_9999']);
});
