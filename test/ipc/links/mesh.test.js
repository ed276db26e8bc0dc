import t from 'tap';
import { notice } from '#ipc/calls/declare.js';
import { bool } from '#ipc/codec/schema.js';
import { MAX_BACKLOG_BYTES } from '#ipc/links/connection.js';
import { MAX_STRANGERS } from '#ipc/links/switchboard.js';
import { shardOf } from '#ipc/placement.js';
import { SimulatedClock } from '../../support/clock.js';
import { SimulatedNetwork } from '../../support/network.js';
import { ProcessClock } from '../../support/process-clock.js';
import { meshNode, Note, rosterOf, WhoAreYou } from './nodes.js';

const ADDRESSES = [0, 1, 2].map((id) => ({ host: `host${id}`, port: 7000 }));

function createWorld(seed = 1) {
  const clock = new SimulatedClock(seed);
  const network = new SimulatedNetwork(clock);
  async function boot(id, shardCount, { host = `host${id}`, roster = {}, ...options } = {}) {
    const machine = network.boot(host);
    const own = new ProcessClock(clock);
    const environmentOf = (shard) => ({
      clock: own,
      network: machine.shard(shard, own),
      random: clock.random,
      ...options,
    });
    const node = meshNode(id, shardCount, { host, port: 7000 }, environmentOf);
    await clock.run(node.start());
    if (roster !== null) node.setRoster(rosterOf(ADDRESSES, id, roster));
    const kill = (how) => {
      own.stop();
      machine.kill(how);
    };
    return Object.assign(node, { clock: own, kill });
  }
  const linked = (nodes, count, limitMs = 100) =>
    clock.until(() => nodes.every((node) => node.hasLinks(count)), limitMs);
  async function pair(options) {
    const nodes = [await boot(0, 1, options), await boot(1, 1, options)];
    await linked(nodes, 2);
    return nodes;
  }
  return { clock, network, boot, linked, pair };
}

t.test('every shard links to every shard, and no link flaps although all dial at once', async (t) => {
  const downs = [];
  for (let seed = 0; seed < 20; seed++) {
    const { clock, boot, linked } = createWorld(seed);
    const nodes = [await boot(0, 1), await boot(1, 3), await boot(2, 2)];
    await linked(nodes, 6);
    await clock.advance(3000);
    downs.push(...nodes.flatMap((node) => [...node.downs, ...node.warnings]));
    if (seed > 0) continue;
    for (const [id, { shards }] of nodes.entries()) {
      for (const group of [0, 1, 2, 4]) {
        const answer = await clock.run(nodes[1].shards[1].linkTo(id, group).ask(WhoAreYou, ''));
        t.equal(answer, `${id}.${shardOf(group, shards.length)} to 1.1`);
      }
    }
  }
  t.same(downs, []);
});

t.test('messages of any size arrive in order, and those of one turn share a write', async (t) => {
  const { clock, network, pair } = createWorld();
  const [sender, receiver] = await pair();
  const link = sender.shards[0].linkTo(1, 0);
  const sent = Array.from({ length: 400 }, (_, index) => Buffer.alloc(2 ** clock.random.between(0, 19), index));
  for (const note of sent) {
    link.tell(Note, note);
    if (clock.random.chance(0.5)) await clock.advance(clock.random());
  }
  await clock.until(() => receiver.notes.length === sent.length && link.backlogBytes === 0);
  t.ok(receiver.notes.every((note, index) => note.equals(sent[index])));
  t.ok(sender.drains > 0);

  let writes = 0;
  network.tamper = () => void writes++;
  for (let count = 0; count < 100; count++) link.tell(Note, Buffer.alloc(10));
  await clock.advance();
  t.equal(writes, 1);
});

t.test('a killed node is missed at once, and may return with other shards', async (t) => {
  const { clock, boot, linked, pair } = createWorld();
  const [survivor, victim] = await pair();
  const unanswered = t.rejects(survivor.shards[0].linkTo(1, 0).ask(WhoAreYou, ''), /has stopped/);
  victim.kill();
  await clock.advance(5);
  await unanswered;
  t.same([survivor.downs, survivor.shards[0].linkTo(1, 0)], [['1 closed'], null]);
  await clock.advance(10_000);
  await linked([survivor, await boot(1, 3)], 4);
});

t.test('a node that reboots before it is missed is not taken for a twin', async (t) => {
  const { boot, linked, pair } = createWorld();
  const [survivor, victim] = await pair();
  victim.kill({ silently: true });
  const rebooted = await boot(1, 2);
  await linked([survivor, rebooted], 3, 2000);
  t.same([...survivor.warnings, ...rebooted.warnings], []);
});

t.test('silence closes a link after 1 to 1.4 s, and it returns when the network does', async (t) => {
  const { clock, network, linked, pair } = createWorld();
  const nodes = await pair();
  await clock.advance(1000);
  network.cut('host1', 'host0');
  await clock.advance(1000);
  t.same(nodes[0].downs, []);
  await clock.advance(410);
  t.same([nodes[0].downs, nodes[1].downs], [['1 silent'], ['0 closed']]);
  await clock.advance(10_000);
  network.heal();
  await linked(nodes, 2, 1000);
});

t.test('time in which this process stood still is not taken for silence', async (t) => {
  const { clock, pair } = createWorld();
  const nodes = await pair();
  for (const node of nodes) node.clock.pause();
  await clock.advance(60_000);
  for (const node of nodes) {
    node.clock.resume();
    await clock.advance(300);
  }
  t.same([nodes[0].downs, nodes[1].downs], [[], []]);
});

const REFUSED = {
  'another cluster': [2, { roster: { clusterId: 'theirs' } }, /holds data of cluster/],
  'a wiped directory': [2, { roster: { self: { directoryId: 'new', generation: 0 } } }, /belongs to data directory/],
  'a copy of a running node': [1, { host: 'copy' }, /two running nodes have the id 1/],
  'a program that reads too old a format': [2, { readsFormat: 0 }, /reads only up to 0: upgrade/],
  'a secret that the others lack': [2, { secret: 'sesame' }, /secrets differ/],
};
for (const [name, [id, options, message]] of Object.entries(REFUSED)) {
  t.test(`${name} is refused, and both sides say why`, async (t) => {
    const { clock, boot, pair } = createWorld();
    const [member, other] = await pair();
    const stray = await boot(id, 2, options);
    await clock.advance(5000);
    t.ok(stray.hasLinks(2) && member.hasLinks(2));
    t.same([...member.downs, ...other.downs], []);
    t.match(member.warnings[0], message);
    t.match(stray.warnings[0], message);
    t.ok(member.warnings.length <= 2, 'without repeating itself');
  });
}

t.test('a successor is accepted by a node with an old roster, and ousts its predecessor', async (t) => {
  const { clock, boot, linked, pair } = createWorld();
  const [member, predecessor] = await pair();
  const self = { directoryId: 'new', generation: 1 };
  const successor = await boot(2, 1, { roster: { self } });
  await linked([member, predecessor, successor], 3);

  const roster = rosterOf(ADDRESSES, 0);
  Object.assign(roster.nodes[1], self);
  member.setRoster(roster);
  await clock.advance(2000);
  t.same([member.downs, member.shards[0].linkTo(1, 0)], [['1 closed'], null]);
});

t.test('a visit needs the secret but no cluster, and reaches only the handlers for visitors', async (t) => {
  const { clock, network, boot, pair } = createWorld();
  const [member] = await pair({ secret: 'sesame' });
  const [visitor] = (await boot(7, 1, { roster: null, secret: 'sesame' })).shards;
  const [intruder] = (await boot(8, 1, { roster: null, secret: 'guess' })).shards;
  const visit = (mesh, address) => clock.run(mesh.visit(address, WhoAreYou, 'me'), 6000);
  t.equal(await visit(visitor, ADDRESSES[0]), '0 to me');
  t.equal(await visit(member.shards[0], { host: 'host7', port: 7000 }), '7 to me');
  t.equal(await visit(intruder, ADDRESSES[0]), null);
  t.equal(await visit(visitor, ADDRESSES[2]), null);
  t.equal(await clock.run(visitor.visit(ADDRESSES[0], Note, Buffer.from('x'))), null);
  t.same(member.notes, []);
  network.cut('host0', 'host7');
  t.equal(await visit(visitor, ADDRESSES[0]), null);
});

t.test('a malformed message closes its own link only', async (t) => {
  const { clock, boot, linked } = createWorld();
  const nodes = [await boot(0, 1), await boot(1, 1), await boot(2, 1)];
  await linked(nodes, 3);
  nodes[1].shards[0].linkTo(0, 0).tell(notice('test.unknown', bool), true);
  await clock.advance(100);
  t.same(
    nodes.map((node) => node.downs),
    [['1 closed'], ['0 closed'], []],
  );
  t.ok(nodes[0].hasLinks(3), 'and it is dialed again');
});

t.test('a link whose other side does not read closes at the limit of its backlog', async (t) => {
  const { clock, network, pair } = createWorld();
  const [sender] = await pair();
  const link = sender.shards[0].linkTo(1, 0);
  network.cut('host0', 'host1');
  const note = Buffer.alloc(MAX_BACKLOG_BYTES / 8);
  for (let count = 0; count < 12; count++) link.tell(Note, note);
  t.ok(link.backlogBytes < MAX_BACKLOG_BYTES + note.length);
  await clock.advance();
  t.same(sender.downs, ['1 closed']);
});

t.test('connections that say nothing are limited in number and in time', async (t) => {
  const { clock, network, pair } = createWorld();
  const [member] = await pair();
  const idler = network.boot('idler').shard(0);
  let open = MAX_STRANGERS + 50;
  for (let count = open; count > 0; count--) idler.connect(ADDRESSES[0]).start({ receive() {}, closed: () => open-- });
  await clock.advance(100);
  t.equal(open, MAX_STRANGERS);
  await clock.advance(4000);
  t.same([open, member.downs], [0, []]);
});
