import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import t from 'tap';
import { systemClock } from '#ipc/clock.js';
import { PeerTls } from '#ipc/links/peer-tls.js';
import { createSiblingRings, TcpNetwork } from '#ipc/links/tcp.js';
import { createAuthority } from '../../support/certificates.js';
import { meshNode, Note, rosterOf, WhoAreYou } from './nodes.js';

const host = '127.0.0.1';

function tcpNode(t, id, shardCount, { port = 0, tls } = {}) {
  const rings = createSiblingRings(shardCount);
  const node = meshNode(id, shardCount, { host, port }, (shard) => ({
    clock: systemClock,
    random: Math.random,
    network: new TcpNetwork({ siblings: rings[shard], tls }),
  }));
  t.teardown(node.close);
  return node;
}

async function until(condition) {
  while (!condition()) await delay(5);
}

t.test('shards on free ports find each other, carry large messages, and notice a stop', async (t) => {
  const nodes = [tcpNode(t, 0, 2), tcpNode(t, 1, 3)];
  await Promise.all(nodes.map((node) => node.start()));
  const addresses = nodes.map((node) => ({ host, port: node.shards[0].port }));
  for (const [id, node] of nodes.entries()) node.setRoster(rosterOf(addresses, id));
  await until(() => nodes.every((node) => node.hasLinks(5)));
  const [, mesh] = nodes[0].shards;
  t.equal(await mesh.linkToShard(1, 2).ask(WhoAreYou, ''), '1.2 to 0.1');
  t.equal(await mesh.linkToShard(0, 0).ask(WhoAreYou, ''), '0.0 to 0.1');
  t.equal(await mesh.visit(addresses[1], WhoAreYou, 'me'), '1 to me');

  const sent = [3, 9_000_000, 70_000, 0, 2_000_000].map((length, index) => Buffer.alloc(length, `${index}abcdef`));
  for (const note of sent) mesh.linkToShard(1, 1).tell(Note, note);
  await until(() => nodes[1].notes.length === sent.length);
  t.ok(nodes[1].notes.every((note, index) => note.equals(sent[index])));

  nodes[1].close();
  await until(() => nodes[0].hasLinks(2));
  t.same(nodes[0].downs, new Array(6).fill('1 closed'));
});

t.test('a port in use is an error that names the cure', async (t) => {
  const first = tcpNode(t, 0, 1);
  await first.start();
  await t.rejects(tcpNode(t, 1, 1, { port: first.shards[0].port }).start(), {
    name: 'OperatorError',
    message: /in use.*--rpc-port/,
  });
});

t.test(
  'with TLS, only the certificate of a node under the same authority gets in, and it can be renewed',
  async (t) => {
    const directory = t.testdir();
    const [ours, theirs] = [createAuthority(directory), createAuthority(directory, 'other')];
    const tls = new PeerTls(ours.node().pem);
    const member = tcpNode(t, 0, 1, { tls });
    await member.start();
    const visitWith = async (pem) => {
      const visitor = tcpNode(t, 1, 1, { tls: pem && new PeerTls(pem) });
      const answer = await visitor.shards[0].visit(
        { host, port: member.shards[0].port },
        WhoAreYou,
        'me',
        pem ? 5000 : 0,
      );
      return answer ?? visitor.warnings.join();
    };
    const stranger = theirs.node().pem;
    t.equal(await visitWith(ours.node('second').pem), '0 to me');
    t.not(await visitWith(ours.client('alice').pem), '0 to me');
    t.not(await visitWith({ ...stranger, ca: ours.node().pem.ca }), '0 to me');
    t.not(await visitWith(null), '0 to me');
    t.match(await visitWith(stranger), /TLS failed.*--tls-ca/);
    tls.reload(stranger);
    t.equal(await visitWith(stranger), '0 to me');
  },
);

t.test('TLS handshakes that never end are limited in number, and closed in time', { timeout: 20_000 }, async (t) => {
  const tls = new PeerTls(createAuthority(t.testdir()).node().pem, { timeoutMs: 1000, maxCount: 1 });
  const member = tcpNode(t, 0, 1, { tls });
  await member.start();
  const closed = [];
  const open = async (name) => {
    const socket = connect(member.shards[0].port, host).on('close', () => closed.push(name));
    t.teardown(() => socket.destroy());
    await once(socket, 'connect');
  };
  await open('oldest');
  await open('newest');
  await until(() => closed.length === 2);
  t.same(closed, ['oldest', 'newest']);
});
