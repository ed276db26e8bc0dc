import { join } from 'node:path';
import t from 'tap';
import { spawnBroker } from '../../support/broker.js';
import { commandLine } from '../../support/process.js';

t.test('an operator adds a user, grants and revokes', async (t) => {
  const env = { MILLRACE_SUPERUSER_PASSWORD: 'admin-secret' };
  const { bootstrap } = await spawnBroker(t, { auth: 'scram', superuser: 'admin', env });
  const as = (user, password) =>
    commandLine({ MILLRACE_BOOTSTRAP: bootstrap, MILLRACE_USER: user, MILLRACE_PASSWORD: password });
  const [admin, alice] = [as('admin', 'admin-secret'), as('a,l=ice', 'pass wörd')];
  const folder = t.testdir({
    password: Buffer.from('\ufeffpass wörd\r\n', 'utf16le'),
    legacy: Buffer.from('pass wörd', 'latin1'),
  });
  const file = join(folder, 'password');

  t.match(await commandLine({})(`topic list -b ${bootstrap}`), { status: 1, stderr: /--user/ });
  t.match(await admin('user create a,l=ice'), { status: 1, stderr: /MILLRACE_NEW_PASSWORD/ });
  const legacy = await admin(['user', 'create', 'bob', '--new-password-file', join(folder, 'legacy')]);
  t.match(legacy, { status: 1, stderr: /is not UTF-8 text/ });
  await admin.json(['user', 'create', 'a,l=ice', '--new-password-file', file]);
  t.match((await admin('user list')).stdout, /^a,l=ice +SCRAM-SHA-256,SCRAM-SHA-512$/m);

  const grant = '--principal a,l=ice --topic logs- --prefix';
  await admin.json(`acl create ${grant} --operation CREATE,write`);
  t.match(await alice.json('topic produce logs-a --mechanism scram-sha-512', { input: 'x' }), { records: 1 });
  t.match(await alice('topic consume logs-a'), { status: 1, stderr: /TOPIC_AUTHORIZATION_FAILED/ });

  t.match(await admin('acl delete'), { status: 1, stderr: /--all/ });
  const unset = await admin(['acl', 'delete', '--principal', 'a,l=ice', '--topic', '']);
  t.match(unset, { status: 1, stderr: /no ACL matches/ }, 'an empty name is not every name');
  t.match(await admin.json(`acl delete ${grant} --operation create`), { length: 1, 0: { operation: 'create' } });
  t.strictSame(await admin.json('acl list'), [
    {
      ...{ principal: 'User:a,l=ice', permission: 'allow', operation: 'write' },
      ...{ resourceType: 'topic', resourceName: 'logs-', pattern: 'prefixed', host: '*' },
    },
  ]);

  const mixed = '--principal bob --operation read --topic a,b --group * --cluster --prefix';
  const created = await admin.json(`acl create ${mixed}`);
  t.same(
    created.map(({ resourceName, pattern }) => `${pattern} ${resourceName}`),
    ['prefixed a', 'prefixed b', 'literal *', 'literal kafka-cluster'],
  );
  t.equal((await admin.json(`acl delete ${mixed}`)).length, 4);

  await admin.json('user password a,l=ice', { env: { MILLRACE_NEW_PASSWORD: 'another' } });
  t.match(await alice('topic list'), { status: 1, stderr: /SASL_AUTHENTICATION_FAILED/ });
  await admin.json('user delete a,l=ice');
  t.match(await as('a,l=ice', 'another')('topic list'), { status: 1, stderr: /SASL_AUTHENTICATION_FAILED/ });
});
