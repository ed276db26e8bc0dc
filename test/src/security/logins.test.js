// Unmodified clients against the real process, in each mode.
import { copyFileSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { Kafka, logLevel } from 'kafkajs';
import t from 'tap';
import { ApiVersions } from '#ipc/kafka/apis/api-versions.js';
import { readCertificates } from '#src/security/certificates.js';
import { spawnBroker } from '../../support/broker.js';
import { createAuthority } from '../../support/certificates.js';
import { commandLine, execute, launch, until, withoutKcat } from '../../support/process.js';
import { RawClient } from '../../support/raw-client.js';

const PASSWORD = 'only-for-this-test';
const directory = t.testdir();
const [authority, foreign] = [createAuthority(directory), createAuthority(directory, 'foreign')];
const [node, alice, mallory] = [authority.node(), authority.client('alice'), foreign.client('alice')];
const TLS = { tlsCert: node.cert, tlsKey: node.key };
const SCRAM = { auth: 'scram', superuser: 'root', env: { MILLRACE_SUPERUSER_PASSWORD: PASSWORD } };

/** Each gives whether the client could list the cluster's topics, `seen` among them. */
const CLIENTS = {
  async kafkajs({ bootstrap }, { tls, certificate, mechanism, password = PASSWORD }) {
    const admin = new Kafka({
      brokers: [bootstrap],
      logLevel: logLevel.NOTHING,
      retry: { retries: 0 },
      connectionTimeout: 20_000,
      ssl: tls && { ...certificate?.pem, ca: node.pem.ca },
      sasl: mechanism && { mechanism: mechanism.toLowerCase(), username: 'root', password },
    }).admin();
    const listed = admin.connect().then(async () => {
      await admin.createTopics({ topics: [{ topic: 'seen' }] });
      return admin.listTopics();
    });
    const [{ value = [] }] = await Promise.allSettled([listed]);
    await admin.disconnect();
    return value.includes('seen');
  },
  async kcat({ bootstrap }, { tls, certificate, mechanism, password = PASSWORD }) {
    const settings = {
      'security.protocol': `${mechanism ? 'sasl_' : ''}${tls ? 'ssl' : 'plaintext'}`,
      // Every hang-up is then reported, where librdkafka would otherwise retry in silence.
      debug: 'broker',
      ...(tls && { 'ssl.ca.location': node.ca }),
      ...(certificate && { 'ssl.certificate.location': certificate.cert, 'ssl.key.location': certificate.key }),
      ...(mechanism && { 'sasl.mechanism': mechanism, 'sasl.username': 'root', 'sasl.password': password }),
    };
    const run = launch('kcat', [
      '-L',
      '-m',
      60,
      '-b',
      bootstrap,
      ...Object.entries(settings).flatMap((pair) => ['-X', pair.join('=')]),
    ]);
    await until(() => run.status !== undefined || (/\|FAIL\|/.test(run.stderr) && !/_DESTROY/.test(run.stderr)));
    if (run.status === undefined) run.child.kill('SIGKILL');
    return (await run.ended).stdout.includes('"seen"');
  },
};

async function expectLogins(t, broker, accepted, refused) {
  for (const [name, canList] of Object.entries(CLIENTS)) {
    await t.test(name, { skip: name === 'kcat' && withoutKcat }, async (t) => {
      const label = ({ certificate, ...login }) => JSON.stringify({ ...login, certificate: certificate?.cert });
      for (const login of accepted) t.equal(await canList(broker, login), true, `takes ${label(login)}`);
      for (const login of refused) t.equal(await canList(broker, login), false, `refuses ${label(login)}`);
    });
  }
}

function statusOf({ adminUrl }, path, options) {
  return new Promise((resolve, reject) => {
    get(adminUrl + path, { ...options, ca: node.pem.ca, agent: false }, (response) =>
      resolve(response.resume().statusCode),
    ).on('error', reject);
  });
}

t.test('SCRAM without TLS', async (t) => {
  const broker = await spawnBroker(t, { ...SCRAM, logLevel: 'trace' });
  const scram = [{ mechanism: 'SCRAM-SHA-256' }, { mechanism: 'SCRAM-SHA-512' }];
  await expectLogins(t, broker, scram, [{}, { mechanism: 'PLAIN' }, { ...scram[0], password: `not-${PASSWORD}` }]);

  const millrace = commandLine({
    MILLRACE_BOOTSTRAP: broker.bootstrap,
    MILLRACE_USER: 'root',
    MILLRACE_PASSWORD: PASSWORD,
  });
  t.equal((await millrace('user password root', { env: { MILLRACE_NEW_PASSWORD: 'changed' } })).status, 0);
  await broker.kill();
  await broker.start();
  t.equal(await CLIENTS.kafkajs(broker, scram[0]), false, 'a restart does not bring the first password back');
  t.equal(await CLIENTS.kafkajs(broker, { ...scram[0], password: 'changed' }), true);

  await broker.stop();
  t.notMatch(JSON.stringify(broker.logs) + broker.stderr, PASSWORD);
  for (const name of readdirSync(broker.dataDir, { recursive: true })) {
    const path = join(broker.dataDir, name);
    t.equal(statSync(path).mode & 0o077, 0, `${name} is private`);
    if (statSync(path).isFile()) t.notOk(readFileSync(path).includes(PASSWORD));
  }
});

t.test('SASL over TLS, or a client certificate', async (t) => {
  const broker = await spawnBroker(t, {
    ...SCRAM,
    ...TLS,
    tlsCa: node.ca,
    set: { 'super.users': 'User:CN=alice,O=Test' },
  });
  const tls = true;
  await expectLogins(
    t,
    broker,
    [
      { tls, mechanism: 'PLAIN' },
      { tls, mechanism: 'SCRAM-SHA-512' },
      { tls, certificate: alice },
    ],
    [
      { tls },
      { tls, mechanism: 'PLAIN', password: 'wrong' },
      { tls, certificate: mallory },
      { mechanism: 'SCRAM-SHA-256' },
    ],
  );
});

t.test('client certificates alone', async (t) => {
  const broker = await spawnBroker(t, { ...TLS, tlsCa: node.ca, superuser: 'CN=alice,O=Test' });
  const tls = true;
  await expectLogins(
    t,
    broker,
    [{ tls, certificate: alice }],
    [{ tls }, { tls, certificate: mallory }, { tls, certificate: authority.client('bob') }],
  );
  t.equal(await statusOf(broker, '/ready'), 200);
  const statuses = [{}, mallory.pem, alice.pem].map((options) => statusOf(broker, '/metrics', options));
  t.same(await Promise.all(statuses), [401, 401, 200]);
});

t.test('TLS alone, with certificates renewed while it runs', async (t) => {
  const files = { tlsCert: join(directory, 'live.crt'), tlsKey: join(directory, 'live.key') };
  copyFileSync(node.cert, files.tlsCert);
  copyFileSync(node.key, files.tlsKey);
  const broker = await spawnBroker(t, files);
  await expectLogins(t, broker, [{ tls: true }], [{}]);

  const payload = 'large '.repeat(150_000);
  const millrace = commandLine({ MILLRACE_BOOTSTRAP: broker.bootstrap, MILLRACE_CLIENT_TLS_CA: node.ca });
  await millrace('topic produce seen', { input: `${payload}\n` });
  const consumed = await execute('kcat', [
    '-Ceq',
    '-t',
    'seen',
    '-b',
    broker.bootstrap,
    '-X',
    'security.protocol=ssl',
    '-X',
    `ssl.ca.location=${node.ca}`,
  ]);
  t.ok(consumed.stdout === `${payload}\n`, 'a large record passes both ways');

  const connect = async (port) => {
    const client = await RawClient.connect(port, { ca: node.pem.ca });
    t.teardown(() => client.close());
    return client;
  };
  const nameOn = async (port) => (await connect(port)).socket.getPeerCertificate().subject.CN;
  const before = await connect(broker.port);
  const renewed = authority.node('renewed');
  const warned = broker.nextLog(({ msg }) => msg.startsWith('Keeping the old TLS'));
  copyFileSync(renewed.cert, files.tlsCert);
  await warned;
  t.equal(await nameOn(broker.port), 'node', 'half a renewal changes nothing');
  const reloaded = broker.nextLog(({ msg }) => msg.startsWith('Reloaded'));
  copyFileSync(renewed.key, files.tlsKey);
  await reloaded;
  t.same(await Promise.all([broker.port, broker.adminPort, broker.rpcPort].map(nameOn)), [
    'renewed',
    'renewed',
    'renewed',
  ]);
  t.equal((await before.call(ApiVersions, 0, {})).errorCode, 0, 'open connections carry on');
});

t.test('a broker that nobody could log in to, or whose TLS files are wrong, says so', async (t) => {
  await t.rejects(spawnBroker(t, { auth: 'scram' }), { message: /Nobody can log in/ });
  const mistakes = { key: alice.key, ca: node.key, cert: join(directory, 'none') };
  for (const [part, path] of Object.entries(mistakes)) {
    const message = new RegExp(`^Cannot use --tls-${part}(?!.*PRIVATE KEY).*$`);
    t.throws(() => readCertificates({ ...node, [part]: path }), { name: 'OperatorError', message });
  }
});
