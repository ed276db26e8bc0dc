import { RaftEnvelope } from '#shards/replica/messages.js';

const HELD_FRAMES = 40;

function* framesOf(bytes) {
  for (let at = 0; at < bytes.length; at += 4 + bytes.readInt32BE(at)) {
    yield bytes.subarray(at, at + 4 + bytes.readInt32BE(at));
  }
}

/**
 * Loses, repeats and reorders single Raft messages, which is more than TCP ever does. Raft must stay safe, but its
 * progress relies on links, so the function that ends this also breaks the connections that were touched.
 */
export function mangleRaftMessages({ network, random }, chance) {
  const heldByStream = new Map();
  network.tamper = (stream, bytes) => {
    const sent = [];
    for (const frame of framesOf(bytes)) {
      if (frame.length < 8 || frame.readInt32BE(4) !== RaftEnvelope.id) {
        sent.push(frame);
        continue;
      }
      const held = heldByStream.get(stream) ?? [];
      heldByStream.set(stream, held);
      if (!random.chance(chance)) sent.push(frame);
      if (held.length > 0 && random.chance(chance)) sent.push(random.pick(held));
      if (held.push(frame) > HELD_FRAMES) held.shift();
    }
    return Buffer.concat(sent);
  };
  return () => {
    network.tamper = null;
    network.break((stream) => heldByStream.has(stream));
  };
}
