import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { codec, kafkaCodec } from '#ipc/codec/compile.js';
import { DecodeError, Reader } from '#ipc/codec/reader.js';
import { array, bytes, int8, int16, int32, int64, records, string, struct, union, uuid } from '#ipc/codec/schema.js';
import { Writer } from '#ipc/codec/writer.js';
import { anyStruct, HIGHEST_VERSION, valuesOf } from '../../support/schemas.js';

const RUNS = { seed: 1, numRuns: 200 };
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');

const anyMessage = fc
  .tuple(anyStruct, fc.nat(HIGHEST_VERSION), fc.boolean())
  .chain(([type, version, flexible]) =>
    fc.tuple(fc.constant(kafkaCodec(type, version, flexible)), valuesOf(type, version, flexible)),
  );

function holds(name, ...property) {
  t.test(name, (t) => t.resolves(fc.assert(fc.property(...property), RUNS)));
}

holds('any value of any schema survives a round trip', anyMessage, ([subject, value]) => {
  assert.deepEqual(subject.decode(subject.encode(value)), value);
});

holds('pieces and an unaligned copy to shared memory hold the same bytes', anyMessage, ([subject, value]) => {
  const writer = new Writer();
  subject.write(writer, value);
  const shared = Buffer.from(new SharedArrayBuffer(writer.length + 3));
  writer.copyTo(shared, 3);
  assert.deepEqual(subject.decode(shared.subarray(3)), value);
  assert(Buffer.concat(writer.pieces()).equals(shared.subarray(3)));
});

holds('a truncated message is a DecodeError', anyMessage, fc.nat(), ([subject, value], cut) => {
  const whole = subject.encode(value);
  // The rest of the bytes are there to be read, should a bound be missed.
  assert.throws(() => subject.read(new Reader(whole, 0, cut % whole.length)), DecodeError);
});

const edits = fc.array(fc.tuple(fc.nat(40), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff)), { minLength: 1 });
holds('a damaged message decodes or is a DecodeError', anyMessage, edits, ([subject, value], changes) => {
  const damaged = subject.encode(value);
  for (const [at, byte] of changes) {
    damaged[at % damaged.length] = byte;
    try {
      subject.decode(damaged);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
    }
  }
});

t.test('known encodings', async (t) => {
  const message = struct({ name: string, list: array(int16).nullable(), blob: bytes });
  const tagged = struct({ late: int8.tag(5), early: int16.or(-1).tag(1) });
  const vectors = [
    [int64, false, -1, 'ffffffff ffffffff'],
    [int64, false, 2 ** 32 + 2 ** 31, '00000001 80000000'],
    [int64, false, 2 ** 63, '7fffffff ffffffff'],
    [int64, false, -(2 ** 63), '80000000 00000000'],
    [uuid, true, 'AAAAAAAAAAAAAAAAAAAAAQ', '00000000 00000000 00000000 00000001'],
    [string, true, 'a'.repeat(127), `8001 ${'61'.repeat(127)}`],
    [message, false, { name: 'é', list: null, blob: hex('07') }, '0002c3a9 ffffffff 0000000107'],
    [message, true, { name: 'é', list: [1, -2], blob: hex('') }, '03c3a9 030001fffe 01 00'],
    [struct({ a: int8 }).nullable(), true, null, 'ff'],
    [struct({ a: int8 }).nullable(), true, { a: 2 }, '01 02 00'],
    [tagged, true, { late: 0, early: -1 }, '00'],
    [tagged, true, { late: 3, early: 0 }, '02 01020000 050103'],
  ];
  for (const [type, flexible, value, text] of vectors) {
    t.same(kafkaCodec(type, 0, flexible).encode(value), hex(text));
    t.strictSame(kafkaCodec(type, 0, flexible).decode(hex(text)), value);
  }
});

t.test('unknown tags are skipped, and a known one cannot read past its section', async (t) => {
  const subject = kafkaCodec(struct({ known: int16.tag(2) }), 0, true);
  t.same(subject.decode(hex('03 0101aa 02020007 0900')), { known: 7 });
  t.throws(() => subject.decode(hex('02 020100 0700')), DecodeError);
});

t.test('omitted fields take their defaults, which no two messages share', async (t) => {
  const type = struct({ id: int32.or(-1), name: string.nullable(1), list: array(int8).or([]).since(1) });
  const old = kafkaCodec(type, 0, false);
  t.same(old.encode({}), hex('ffffffff 0000'));
  t.same(kafkaCodec(type, 1, false).encode({}), hex('ffffffff ffff 00000000'));
  old.decode(old.encode({})).list.push(1);
  t.same(old.decode(old.encode({})).list, []);
});

t.test('bytes are copied out of their source, and records are not', async (t) => {
  const subject = codec(struct({ kept: bytes, viewed: records }));
  const source = subject.encode({ kept: hex('01'), viewed: [hex('02'), hex('03')] });
  const decoded = subject.decode(source);
  source.fill(9);
  t.same(decoded, { kept: hex('01'), viewed: hex('0909') });
});

t.test('impossible lengths and unknown kinds are refused before anything is built', async (t) => {
  const numbers = kafkaCodec(array(int8), 0, false);
  t.throws(() => numbers.decode(hex('7fffffff 00')), /cannot fit/);
  t.throws(() => numbers.decode(hex('ffffffff')), DecodeError);
  t.throws(() => numbers.decode(hex('00000000 00')), /follow the message/);
  t.throws(() => numbers.read(Object.assign(new Reader(hex('00000002 0102')), { elementBudget: 1 })), /limit/);
  t.throws(() => codec(string).decode(hex('ffffffffff01')), /longer than five bytes/);
  t.throws(() => codec(union({ only: struct({}) })).decode(hex('01')), /unknown kind/);
});

t.test('a Kafka string that could not be sent back in an old version is refused', async (t) => {
  const longest = 'a'.repeat(32767);
  t.equal(kafkaCodec(string, 0, true).decode(codec(string).encode(longest)), longest);
  t.throws(() => kafkaCodec(string, 0, true).decode(codec(string).encode(`${longest}a`)), DecodeError);
  t.throws(
    () => kafkaCodec(string, 0, false).decode(Buffer.concat([hex('2aab'), Buffer.alloc(0x2aab, 0xff)])),
    DecodeError,
  );
  t.equal(codec(string).decode(codec(string).encode(`${longest}a`)).length, 32768);
});
