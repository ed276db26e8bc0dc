import assert from 'node:assert';
import * as fc from 'fast-check';
import t from 'tap';
import {
  BATCH_HEADER_BYTES,
  Compression,
  Field,
  isIntactBatch,
  maxTimestamp,
  recordCount,
} from '#ipc/records/batch.js';
import { buildBatch } from '#ipc/records/build.js';
import { deflate } from '#ipc/records/compression.js';
import { readRecords } from '#ipc/records/read.js';
import { validateBatch } from '#storage/records/validate.js';
import { altered, withBody, withMaxTimestamp } from '../../support/batches.js';

const NOW_MS = 1_000_000;
const RULES = { maxBytes: 10_000, needsKeys: false, stampsAppendTime: false, maxBehindMs: 5000, maxAheadMs: 1000 };
const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];

const good = (options) => {
  const records = [{ key: 'k', value: 'first', headers: [{ key: 'h', value: 'v' }] }, { timestamp: NOW_MS + 5 }];
  return buildBatch({ records, timestamp: NOW_MS, ...options });
};
const faultOf = (batch, rules) => validateBatch(batch, { ...RULES, ...rules }, NOW_MS)?.fault ?? null;

for (const compression of CODECS) {
  t.test(`each mistake in a batch (${compression}) has its fault`, (t) => {
    const batch = (options) => good({ compression, ...options });
    const claiming = (count) =>
      altered(batch(), (copy) => {
        copy.writeInt32BE(count, Field.recordCount);
        copy.writeInt32BE(count - 1, Field.lastOffsetDelta);
      });
    const cases = {
      'no mistake': [batch(), null],
      'a wrong checksum': [batch().fill(0, Field.crc, Field.crc + 4), 'corrupt'],
      'cut short': [batch().subarray(0, -1), 'invalid'],
      'two batches': [Buffer.concat([batch(), batch()]), 'invalid'],
      'an old format': [batch().fill(1, Field.magic, Field.magic + 1), 'invalid'],
      'too few records': [claiming(3), 'invalid'],
      'too many records': [claiming(1), 'invalid'],
      'no records': [claiming(0), 'invalid'],
      'a control batch': [batch({ control: true }), 'invalid'],
      'a producer without a sequence': [batch({ producerId: 1, producerEpoch: 0 }), 'invalid'],
      'too large': [batch(), 'tooLarge', { maxBytes: 70 }],
      'no key where one is needed': [batch(), 'invalid', { needsKeys: true }],
      'too far ahead': [batch({ timestamp: NOW_MS + 1001 }), 'badTimestamp'],
      'too far behind': [batch({ timestamp: NOW_MS - 5001 }), 'badTimestamp'],
    };
    for (const [name, [bytes, fault, rules]] of Object.entries(cases)) t.equal(faultOf(bytes, rules), fault, name);
    t.end();
  });

  t.test(`the header of an accepted batch (${compression}) tells the truth about its times`, (t) => {
    for (const claimed of [-1, NOW_MS + 999_999]) {
      const batch = withMaxTimestamp(good({ compression }), claimed);
      t.same([faultOf(batch), maxTimestamp(batch), isIntactBatch(batch)], [null, NOW_MS + 5, true]);
    }
    const stamped = good({ compression, timestamp: 1 });
    t.equal(faultOf(stamped, { stampsAppendTime: true }), null);
    t.same(
      [...readRecords(stamped)].map(({ timestamp }) => timestamp),
      [NOW_MS, NOW_MS],
    );
    t.end();
  });
}

t.test('whatever is done to its records, a batch is either refused or can be read', async (t) => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  let refused = 0;
  const property = fc.property(fc.constantFrom(...CODECS), edits, (compression, edits) => {
    const batch = altered(good({ compression }), (copy) => {
      for (const [at, byte] of edits) copy[BATCH_HEADER_BYTES + (at % (copy.length - BATCH_HEADER_BYTES))] = byte;
    });
    if (faultOf(batch) === null) assert.equal([...readRecords(batch)].length, recordCount(batch));
    else refused++;
  });
  await fc.assert(property, { seed: 5, numRuns: 1500 });
  t.ok(refused > 1000);
  t.equal(faultOf(withBody(good(), 'gzip', (body) => body)), 'invalid');
});

t.test('what consumers could not read is refused: overlong lengths, and LZ4 blocks after an empty one', (t) => {
  const overlong = (body) => Buffer.concat([Buffer.of(body[0] | 0x80, 0x80, 0x80, 0x80, 0x80, 0), body.subarray(1)]);
  const emptyThenJunk = Buffer.from('0100000000' + '03000000ffffff' + '00000000', 'hex');
  const padded = (body) => Buffer.concat([deflate(Compression.lz4, body).subarray(0, -4), emptyThenJunk]);
  t.equal(faultOf(withBody(good(), 'none', overlong)), 'invalid');
  t.equal(faultOf(withBody(good(), 'lz4', padded)), 'invalid');
  t.end();
});
