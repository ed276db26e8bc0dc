import t from 'tap';
import { fuzz } from './engine.js';
import { TARGETS } from './targets.js';

for (const [name, create] of Object.entries(TARGETS)) {
  t.test(`mutated ${name} are taken or refused, in bounded time and memory`, async (t) => {
    const { accepted, refused } = await fuzz(await create(), { runs: 1000, seed: 2 });
    t.ok(accepted > 0 && refused > 0, `${accepted} accepted, ${refused} refused`);
  });
}

t.test('the fuzzer finds a parser that trusts a length', async (t) => {
  const target = { corpus: [{ bytes: Buffer.of(0, 0, 0, 1, 7) }], refusals: [] };
  const run = (parse) => fuzz({ ...target, parse }, { runs: 1000, seed: 2 });
  await t.rejects(
    run((bytes) => bytes.readUInt32BE(1)),
    { message: /threw RangeError/ },
  );
  await t.rejects(
    run((bytes) => Buffer.allocUnsafe((bytes[1] ?? 0) << 16)),
    { message: /bytes of buffers/ },
  );
});
