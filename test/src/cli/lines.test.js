import assert from 'node:assert';
import * as fc from 'fast-check';
import t from 'tap';
import { linesOf } from '#src/cli/records/lines.js';

async function read(chunks, encoding = 'utf-8') {
  const lines = [];
  for await (const piece of linesOf(chunks, encoding)) lines.push(...piece);
  return lines;
}

const ENCODERS = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}`),
  (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
];

t.test('lines are the same in every encoding, with every line end, wherever the input is cut', async (t) => {
  const line = fc.string({ unit: fc.constantFrom('a', ' ', 'é', '語', '😀', '\u2028'), minLength: 1 });
  const property = fc.property(
    fc.array(line),
    fc.constantFrom('\n', '\r\n', '\r'),
    fc.boolean(),
    fc.constantFrom(...ENCODERS),
    fc.integer({ min: 2, max: 9 }),
    async (lines, ending, endsLast, encode, size) => {
      const bytes = encode(lines.join(ending) + (endsLast && lines.length > 0 ? ending : ''));
      const chunks = [];
      for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
      assert.deepStrictEqual(await read(chunks), lines);
    },
  );
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 300 }));
});

t.test('bytes of another encoding are refused until it is named', async (t) => {
  const legacy = [Buffer.from([0x63, 0x61, 0x66, 0xe9, 0x20, 0x80])];
  await t.rejects(read(legacy), /not utf-8 text; name its encoding with --encoding/);
  t.strictSame(await read(legacy, 'windows-1252'), ['café €']);
  const unmarked = [Buffer.from('plain\n', 'utf16le')];
  await t.rejects(read(unmarked), /NUL bytes/);
  t.strictSame(await read(unmarked, 'utf-16le'), ['plain']);
  await t.rejects(read([Buffer.from('é').subarray(0, 1)]), /not utf-8/, 'a character that is cut off');
  await t.rejects(read(legacy, 'klingon'), /no encoding is named "klingon"/);
});

t.test('every line before bad bytes is given, also one that has the replacement character', async (t) => {
  const bytes = Buffer.concat([Buffer.from('語\n\uFFFD\nlast\n'), Buffer.from('caf\xe9\nz\n', 'latin1')]);
  for (let cut = 0; cut <= bytes.length; cut++) {
    const lines = [];
    await t.rejects(async () => {
      for await (const piece of linesOf([bytes.subarray(0, cut), bytes.subarray(cut)], 'utf-8')) lines.push(...piece);
    }, /not utf-8/);
    t.strictSame(lines, ['語', '\uFFFD', 'last']);
  }
});
