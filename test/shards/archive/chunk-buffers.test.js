import t from 'tap';
import { ChunkBuffers } from '#shards/archive/chunk-buffers.js';

t.test("the buffer of an object's short last chunk is reused too, once the turn has ended", async (t) => {
  const endOfTurn = [];
  const buffers = new ChunkBuffers({ soon: (action) => endOfTurn.push(action) }, 1024);
  t.same(
    [10, 17, 300, 512, 513, 1024, 1025].map((bytes) => buffers.footprintOf(bytes)),
    [10, 32, 512, 512, 1024, 1024, 1025],
  );
  const used = buffers.take(300);
  buffers.giveBack(used);
  t.not(buffers.take(300).buffer, used.buffer);
  for (const action of endOfTurn) action();
  t.not(buffers.take(600).buffer, used.buffer);
  const again = buffers.take(400);
  t.equal(again.buffer, used.buffer);
  t.equal(again.length, 400);
});
