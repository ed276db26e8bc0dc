import { createHash, createHmac, pbkdf2Sync } from 'node:crypto';
import t from 'tap';
import { systemClock } from '#ipc/clock.js';
import { Credentials, credentialKey } from '#ipc/cluster/security-tables.js';
import { ApiVersions } from '#ipc/kafka/apis/api-versions.js';
import { Metadata } from '#ipc/kafka/apis/metadata.js';
import { SaslAuthenticate } from '#ipc/kafka/apis/sasl-authenticate.js';
import { SaslHandshake } from '#ipc/kafka/apis/sasl-handshake.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { inlinePool } from '#ipc/pool.js';
import { LOGIN_MS } from '#src/gateway/limits.js';
import { handler } from '#src/kafka/handler.js';
import { saslAuthenticate, saslHandshake } from '#src/kafka/security/sasl.js';
import { deriveCredential, SCRAM_MECHANISMS, SCRAM_SHA_256 } from '#src/security/credentials.js';
import { sized } from '../../support/raw-client.js';
import { startGateway } from '../gateway/harness.js';

const PASSWORD = 'pässword';
const whoAmI = handler(Metadata, (_request, { access }) => ({ clusterId: access.principal }));
const principalOf = async (client) => (await client.call(Metadata, 4, {}))?.clusterId;

const rows = [];
for (const user of ['ann', 'b=o,b']) {
  for (const mechanism of SCRAM_MECHANISMS) {
    rows.push(
      Credentials.put(
        credentialKey(user, mechanism.code),
        await deriveCredential(inlinePool, user, PASSWORD, mechanism),
      ),
    );
  }
}

async function start(t, options = {}) {
  const time = { nowMs: 0 };
  const clock = {
    ...systemClock,
    monotonic: () => time.nowMs,
    after: (_delayMs, action) => systemClock.after(0, action),
  };
  const gateway = await startGateway(t, [saslHandshake, saslAuthenticate, whoAmI], {
    security: { scram: true },
    clock,
    ...options,
  });
  gateway.view.apply(rows);
  return { ...gateway, time };
}

/** The client of RFC 5802, with the quirks of real ones as options. Gives the last response. */
async function logIn(client, options = {}) {
  const { user = 'ann', password = PASSWORD, mechanism = SCRAM_SHA_256, version = 1 } = options;
  const { header = 'n,,', extension = '', echo = (_own, nonce) => nonce, binding = header } = options;
  const exchange = async (text) => {
    if (version === 1) return client.call(SaslAuthenticate, 2, { authBytes: Buffer.from(text) });
    client.socket.write(sized(Buffer.from(text)));
    const authBytes = await client.frame();
    return authBytes && { errorCode: 0, authBytes };
  };
  const handshake = await client.call(SaslHandshake, version, { mechanism: mechanism.name });
  if (handshake.errorCode !== 0) return handshake;

  const bare = `n=${user.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=own${extension}`;
  const first = await exchange(header + bare);
  if (first.errorCode !== 0) return first;
  const [, nonce, salt, iterations] = /^r=(own.+),s=(.+),i=(\d+)$/.exec(first.authBytes);
  const mac = (key, text) => createHmac(mechanism.hash, key).update(text).digest();
  const salted = pbkdf2Sync(
    password,
    Buffer.from(salt, 'base64'),
    Number(iterations),
    mechanism.keyBytes,
    mechanism.hash,
  );
  const signed = `c=${btoa(binding)},r=${echo('own', nonce)}`;
  const transcript = `${bare},${first.authBytes},${signed}`;
  const clientKey = mac(salted, 'Client Key');
  const signature = mac(createHash(mechanism.hash).update(clientKey).digest(), transcript);
  const last = await exchange(`${signed},p=${clientKey.map((byte, at) => byte ^ signature[at]).toString('base64')}`);
  const isGenuine = String(last?.authBytes) === `v=${mac(mac(salted, 'Server Key'), transcript).toString('base64')}`;
  return last && { ...last, isGenuine, salt };
}

t.test('SCRAM works for old librdkafka, after handshake v0, and with extensions', async (t) => {
  const { connect } = await start(t);
  const quirks = [
    {},
    { version: 0 },
    { echo: (own, nonce) => own + nonce },
    { extension: ',trace=1,b=x' },
    { header: 'y,a=ann,' },
    { user: 'b=o,b' },
  ];
  for (const mechanism of SCRAM_MECHANISMS) {
    for (const quirk of quirks) {
      const client = await connect();
      t.match(await logIn(client, { mechanism, ...quirk }), { errorCode: 0, isGenuine: true });
      t.equal(await principalOf(client), `User:${quirk.user ?? 'ann'}`);
    }
  }
});

t.test('a failed login closes the connection, and does not tell whether the user exists', async (t) => {
  const { connect, logs } = await start(t);
  const fail = async (options) => {
    const client = await connect();
    const response = await logIn(client, options);
    t.equal(await principalOf(client), undefined);
    return response;
  };
  const [wrong, unknown, again] = [
    await fail({ password: 'guess' }),
    await fail({ user: 'cy' }),
    await fail({ user: 'cy' }),
  ];
  t.match(wrong, { errorCode: ErrorCode.saslAuthenticationFailed, errorMessage: unknown.errorMessage });
  t.same([unknown.salt, unknown.salt.length], [again.salt, wrong.salt.length]);
  for (const options of [
    { echo: () => 'stale' },
    { echo: (_own, nonce) => `x${nonce}` },
    { header: 'n,a=root,' },
    { header: 'p=tls-unique,,' },
    { binding: 'y,,' },
  ]) {
    t.equal((await fail(options)).errorCode, ErrorCode.saslAuthenticationFailed);
  }
  t.equal(await fail({ password: 'guess', version: 0 }), null);
  t.match(await fail({ mechanism: { name: 'PLAIN' } }), {
    errorCode: ErrorCode.unsupportedSaslMechanism,
    mechanisms: ['SCRAM-SHA-256', 'SCRAM-SHA-512'],
  });
  t.notMatch(JSON.stringify(logs), /guess|pässword/);
});

t.test('an unknown user has one salt on all nodes of a cluster, as a known one does', async (t) => {
  const saltIn = async (id) => {
    const { connect, view } = await start(t);
    view.apply([{ kind: 'cluster', id, formatVersion: 1 }]);
    return (await logIn(await connect(), { user: 'cy' })).salt;
  };
  t.equal(await saltIn('ours'), await saltIn('ours'));
  t.not(await saltIn('ours'), await saltIn('theirs'));
});

t.test('renewing a login has the same limits as the first one', async (t) => {
  const { connect, pass } = await start(t);
  const [large, slow] = [await connect(), await connect()];
  for (const client of [large, slow]) {
    await logIn(client);
    await client.call(SaslHandshake, 1, { mechanism: 'SCRAM-SHA-256' });
  }
  t.equal(await large.call(SaslAuthenticate, 1, { authBytes: Buffer.alloc(8193) }), null);
  pass(LOGIN_MS);
  t.notOk(slow.connection.isOpen, 'the exchange holds the keys of a password that may have been changed since');
});

t.test('the admin port takes a password only where it cannot be overheard', async (t) => {
  const takes = async (security, remoteAddress) =>
    (await start(t, { security })).hub.broker.security.takesHttpPassword({ socket: { remoteAddress } });
  t.equal(await takes({ scram: true }, '127.0.0.1'), true);
  t.equal(await takes({ scram: true }, '192.0.2.1'), false);
  t.equal(await takes({ scram: true, tls: {} }, '192.0.2.1'), true);
  t.equal(await takes({ tls: { ca: 'ca' } }, '192.0.2.1'), false);
});

t.test('before a login, only a few small requests are served, and not for long', async (t) => {
  const { connect, pass, logs } = await start(t);
  const [early, large, unprepared, halfway, idle, member] = [
    await connect(),
    await connect(),
    await connect(),
    await connect(),
    await connect(),
    await connect(),
  ];
  t.equal((await early.call(ApiVersions, 0, {})).errorCode, 0);
  t.equal(await principalOf(early), undefined);
  large.socket.write(sized(Buffer.alloc(0), 8193));
  await large.closed;
  t.match(logs.at(-1).msg, /limit before a login/);
  t.equal(
    (await unprepared.call(SaslAuthenticate, 1, { authBytes: Buffer.from('x') })).errorCode,
    ErrorCode.illegalSaslState,
  );
  await unprepared.closed;
  await halfway.call(SaslHandshake, 1, { mechanism: 'SCRAM-SHA-256' });
  t.equal(await principalOf(halfway), undefined);

  await logIn(member);
  pass(LOGIN_MS);
  t.same([idle.connection.isOpen, member.connection.isOpen], [false, true]);
});

t.test('a login expires unless the same user renews it', async (t) => {
  const { connect, time } = await start(t, { set: { 'connections.max.reauth.ms': '1000' } });
  const [renewing, lapsing, switching] = [await connect(), await connect(), await connect()];
  for (const client of [renewing, lapsing, switching]) t.equal((await logIn(client)).sessionLifetimeMs, 1000);
  time.nowMs = 1000;
  t.equal((await logIn(renewing)).errorCode, 0);
  t.equal((await logIn(switching, { user: 'b=o,b' })).errorCode, ErrorCode.saslAuthenticationFailed);
  t.same(await Promise.all([renewing, lapsing, switching].map(principalOf)), ['User:ann', undefined, undefined]);
});

t.test('without --auth, SASL is refused and everyone is anonymous', async (t) => {
  const client = await (await start(t, { security: {} })).connect();
  t.equal((await logIn(client)).errorCode, ErrorCode.illegalSaslState);
  t.equal(await principalOf(client), 'User:ANONYMOUS');
});
