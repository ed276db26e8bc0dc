import { startBroker } from 'millrace';
import t from 'tap';
import { AlterClientQuotas } from '#ipc/kafka/apis/alter-client-quotas.js';
import { AlterUserScramCredentials } from '#ipc/kafka/apis/alter-user-scram-credentials.js';
import { CreateAcls } from '#ipc/kafka/apis/create-acls.js';
import { DeleteAcls } from '#ipc/kafka/apis/delete-acls.js';
import { DescribeAcls } from '#ipc/kafka/apis/describe-acls.js';
import { DescribeClientQuotas } from '#ipc/kafka/apis/describe-client-quotas.js';
import { DescribeUserScramCredentials } from '#ipc/kafka/apis/describe-user-scram-credentials.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { clientOf, loginAs } from '../../support/client.js';

const [ANY, MATCH, LITERAL, PREFIXED] = [1, 2, 3, 4];
const codes = (results) => results.map(({ errorCode }) => errorCode);

const broker = await startBroker({ auth: 'scram', superuser: 'root', superuserPassword: 'test' });
t.teardown(() => broker.close());
const root = clientOf(t, broker.bootstrap, {
  authenticate: loginAs({ mechanism: 'SCRAM-SHA-512', user: 'root', password: 'test' }),
});

t.test('ACLs are checked one by one, found by every kind of filter, and kept across a crash', async (t) => {
  const acl = {
    resourceType: 2,
    resourceName: 'logs',
    resourcePatternType: LITERAL,
    principal: 'User:ann',
    host: '*',
    operation: 3,
    permissionType: 3,
  };
  const good = [
    {},
    {},
    { resourceName: '*' },
    { resourceName: 'lo', resourcePatternType: PREFIXED },
    { resourceName: 'other', principal: 'User:bo' },
  ];
  const bad = [
    { resourceType: ANY },
    { resourceType: 4 },
    { resourceName: '' },
    { resourceName: 'x'.repeat(1025) },
    { resourcePatternType: MATCH },
    { principal: 'ann' },
    { host: 'localhost' },
    { operation: 99 },
    { permissionType: ANY },
  ];
  const { results } = await root.call(CreateAcls, {
    creations: [...bad, ...good].map((change) => ({ ...acl, ...change })),
  });
  t.same(codes(results), [...bad.map(() => ErrorCode.invalidRequest), ...good.map(() => 0)]);
  await broker.kill();
  await broker.restart();

  const all = { resourceTypeFilter: ANY, patternTypeFilter: ANY, operation: ANY, permissionType: ANY };
  const find = async (filter) =>
    (await root.call(DescribeAcls, { ...all, ...filter })).resources
      .flatMap(({ resourceName, acls }) => acls.map(() => resourceName))
      .sort();
  t.same(await find({}), ['*', 'lo', 'logs', 'other']);
  t.same(await find({ resourceNameFilter: 'logs' }), ['logs']);
  t.same(await find({ resourceNameFilter: 'logs', patternTypeFilter: MATCH }), ['*', 'lo', 'logs']);
  t.same(await find({ patternTypeFilter: PREFIXED }), ['lo']);
  t.same(await find({ principalFilter: 'User:bo' }), ['other']);
  for (const filter of [{ operation: 4 }, { permissionType: 2 }, { hostFilter: '::1' }, { resourceTypeFilter: 3 }])
    t.same(await find(filter), []);

  const filters = [{ operation: 0 }, { resourceNameFilter: 'lo' }, { principalFilter: 'User:ann' }].map((filter) => ({
    ...all,
    ...filter,
  }));
  const { filterResults } = await root.call(DeleteAcls, { filters });
  t.same(
    filterResults.map(({ errorCode, matchingAcls }) => [errorCode, matchingAcls.length]),
    [
      [ErrorCode.invalidRequest, 0],
      [0, 1],
      [0, 2],
    ],
  );
  t.same(await find({}), ['other']);
});

t.test("a user's credentials change together or not at all", async (t) => {
  const credential = {
    name: 'ann',
    mechanism: 1,
    iterations: 4096,
    salt: Buffer.from('salt'),
    saltedPassword: Buffer.alloc(32),
  };
  const alter = async (...changes) =>
    codes(
      (
        await root.call(AlterUserScramCredentials, {
          upsertions: changes.map((change) => ({ ...credential, ...change })),
        })
      ).results,
    );
  const describe = async (users) => (await root.call(DescribeUserScramCredentials, { users })).results;
  t.same(await alter({}, { mechanism: 2 }), [ErrorCode.unacceptableCredential]);
  t.same(await alter({}, {}), [ErrorCode.duplicateResource]);
  t.same(await alter({ mechanism: 9 }), [ErrorCode.unsupportedSaslMechanism]);
  t.same(await alter({ iterations: 16_385 }, { name: '' }, { name: 'bo', iterations: 8192 }), [
    ErrorCode.unacceptableCredential,
    ErrorCode.unacceptableCredential,
    0,
  ]);
  t.same(codes(await describe([{ name: 'ann' }, { name: 'bo' }, { name: 'bo' }])), [
    ErrorCode.resourceNotFound,
    ErrorCode.duplicateResource,
  ]);
  t.same(
    (await describe(null)).map(({ user, credentialInfos }) => [
      user,
      credentialInfos.map(({ iterations }) => iterations),
    ]),
    [
      ['root', [4096, 4096]],
      ['bo', [8192]],
    ],
  );
  const remove = async () =>
    codes((await root.call(AlterUserScramCredentials, { deletions: [{ name: 'bo', mechanism: 1 }] })).results);
  t.same([await remove(), await remove()], [[0], [ErrorCode.resourceNotFound]]);
});

t.test(
  'quotas are set, filtered and limited in number, and those that would not be enforced are refused',
  async (t) => {
    const [user, client] = ['user', 'client-id'].map((entityType) => (entityName) => ({ entityType, entityName }));
    const rate = (value, key = 'producer_byte_rate') => ({ key, value });
    const alter = async (entries, validateOnly) =>
      codes(
        (
          await root.call(AlterClientQuotas, {
            entries: entries.map(([entity, ...ops]) => ({ entity, ops })),
            validateOnly,
          })
        ).entries,
      );
    const find = async (components, strict) =>
      (await root.call(DescribeClientQuotas, { components, strict })).entries.flatMap(({ values }) =>
        values.map(({ value }) => value),
      );

    const bad = [
      [[], rate(1)],
      [[user('a'), user('b')], rate(1)],
      [[{ entityType: 'ip' }], rate(1)],
      [[user('a')], rate(0)],
      [[user('a')], rate(Number.NaN)],
      [[user('a')], rate(1, 'request_percentage')],
    ];
    t.same(
      await alter(bad),
      bad.map(() => ErrorCode.invalidRequest),
    );
    t.same(await alter([[[user('a')], { ...rate(0, 'request_percentage'), remove: true }]]), [0]);
    t.same([await alter([[[user('a')], rate(9)]], true), await find([])], [[0], []]);
    await alter([
      [[user('a')], rate(1), rate(2, 'consumer_byte_rate')],
      [[user(null)], rate(3)],
      [[client('c'), user('a')], rate(4)],
      [[client('c')], rate(5)],
    ]);
    t.same(await find([{ entityType: 'user', matchType: 0, match: 'a' }]), [1, 2, 4]);
    t.same(await find([{ entityType: 'user', matchType: 0, match: 'a' }], true), [1, 2]);
    t.same(await find([{ entityType: 'user', matchType: 1 }]), [3]);
    t.same(await find([{ entityType: 'client-id', matchType: 2 }]), [4, 5]);

    const many = await alter(Array.from({ length: 20_000 }, (_, at) => [[client(`many-${at}`)], rate(1)]));
    t.same([many.lastIndexOf(0), many.at(-1)], [20_000 - 5 - 1, ErrorCode.policyViolation]);
    t.same(await alter([[[client('c')], rate(6)]]), [0], 'a full table can still be changed');
  },
);
