import t from 'tap';
import { parsePosition } from '#src/operations/positions.js';

t.test('positions as people write them', async (t) => {
  const noon = { kind: 'time', timestamp: Date.UTC(2026, 2, 1, 12) };
  t.strictSame(parsePosition(' Earliest '), { kind: 'earliest' });
  t.strictSame(parsePosition('42'), { kind: 'offset', offset: 42 });
  t.strictSame(parsePosition('-10'), { kind: 'last', count: 10 });
  for (const text of ['2026-03-01T12:00Z', '2026-03-01 12:00:00.000z', '2026-03-01T14:00+02:00']) {
    t.strictSame(parsePosition(text), noon, text);
  }
});

t.test('what is ambiguous or impossible is no position', async (t) => {
  const times = ['2026-03-01T12:00', '2026-03-01', '01/03/2026', '2026-02-30T12:00Z', '2026-13-01T12:00Z'];
  for (const text of [...times, '', '1.5', '1e3', '1969-01-01T00:00Z', '0001-02-03 12:00Z'])
    t.equal(parsePosition(text), undefined, text);
});
