import { call, notice } from '#ipc/calls/declare.js';
import { Handlers } from '#ipc/calls/handlers.js';
import { bytes, string } from '#ipc/codec/schema.js';
import { Mesh } from '#ipc/links/mesh.js';

export const Note = notice('test.note', bytes);
export const WhoAreYou = call('test.who', string, string);

export function rosterOf(addresses, id, overrides = {}) {
  const nodes = addresses.map((address, node) => ({ id: node, directoryId: `disk${node}`, generation: 0, address }));
  return {
    clusterId: 'ours',
    formatVersion: 1,
    self: { directoryId: `disk${id}`, generation: 0 },
    nodes,
    ...overrides,
  };
}

/** A node of bare meshes, which records what they hear. `environmentOf(shard)` gives a clock, a network and so on. */
export function meshNode(nodeId, shardCount, address, environmentOf) {
  const node = { notes: [], downs: [], warnings: [], drains: 0 };
  const logger = { debug() {}, info() {}, warn: (line) => node.warnings.push(line) };
  node.shards = Array.from({ length: shardCount }, (_, shard) => {
    const handlers = new Handlers();
    const mesh = new Mesh({ nodeId, shard, shardCount, address, handlers, logger, ...environmentOf(shard) });
    handlers.onNotice(Note, (note) => node.notes.push(note));
    handlers.onCall(WhoAreYou, (_, from) => `${nodeId}.${shard} to ${from.node}.${from.shard}`);
    mesh.visitorHandlers.onCall(WhoAreYou, (name) => `${nodeId} to ${name}`);
    mesh.onDown((link, reason) => node.downs.push(`${link.node} ${reason}`));
    mesh.onDrain(() => node.drains++);
    return mesh;
  });
  node.start = () => Promise.all(node.shards.map((mesh) => mesh.listen().then(() => mesh.open())));
  node.setRoster = (roster) => node.shards.map((mesh) => mesh.setRoster(roster));
  node.close = () => node.shards.map((mesh) => mesh.close());
  node.hasLinks = (count) => node.shards.every((mesh) => [...mesh.links()].length === count);
  return node;
}
