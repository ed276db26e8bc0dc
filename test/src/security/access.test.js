import assert from 'node:assert';
import t from 'tap';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { routes } from '#src/admin/routes.js';
import { Router } from '#src/gateway/router.js';
import { features, handlers } from '#src/kafka/index.js';
import { CLUSTER, OPERATIONS, RESOURCE_TYPES } from '#src/security/access.js';
import { spawnBroker } from '../../support/broker.js';
import { check, clientOf, connectionTo, createTopic, loginAs } from '../../support/client.js';
import { commandLine } from '../../support/process.js';
import { RawClient } from '../../support/raw-client.js';
import { API_CASES, OPEN_APIS, ROUTE_CASES } from './access-table.js';

const PASSWORD = 'only for this test';
const DENIALS = ['topic', 'group', 'cluster', 'transactionalId'].map((type) => ErrorCode[`${type}AuthorizationFailed`]);
const apis = Object.fromEntries(new Router(handlers, features).handlers.map(({ api }) => [api.name, api]));

const broker = await spawnBroker(t, {
  auth: 'scram',
  superuser: 'root',
  env: { MILLRACE_SUPERUSER_PASSWORD: PASSWORD },
});
const as = (user) => ({ authenticate: loginAs({ mechanism: 'SCRAM-SHA-256', user, password: PASSWORD }) });
const root = clientOf(t, broker.bootstrap, as('root'));
const millrace = commandLine({
  MILLRACE_BOOTSTRAP: broker.bootstrap,
  MILLRACE_USER: 'root',
  MILLRACE_PASSWORD: PASSWORD,
});
assert.equal((await millrace('user create ann', { env: { MILLRACE_NEW_PASSWORD: PASSWORD } })).stderr, '');
const ann = await connectionTo(t, broker.bootstrap, as('ann'));

const real = { topic: 'real-topic', group: 'real-group', transactionalId: 'real-transaction', cluster: CLUSTER };
await createTopic(root, real.topic, { partitions: 1 });
real.topicId = (await root.call(apis.Metadata, { topics: [{ name: real.topic }] })).topics[0].topicId;
const fake = { ...real, topic: 'fake-topic', group: 'fake-group', transactionalId: 'fake-transaction' };

async function createResources() {
  await root.callCoordinator('group', real.group, apis.OffsetCommit, API_CASES.OffsetCommit[0].request(real));
  await root.callCoordinator(
    'transaction',
    real.transactionalId,
    apis.InitProducerId,
    API_CASES.InitProducerId[1].request(real),
  );
}

/** Leaves ann with these permissions and no other. */
async function grant(permissions) {
  const all = { resourceTypeFilter: 1, patternTypeFilter: 1, operation: 1, permissionType: 1 };
  check((await root.call(apis.DeleteAcls, { filters: [all] })).filterResults[0]);
  const creations = permissions.map(([operation, type]) => ({
    resourceType: RESOURCE_TYPES[type],
    resourceName: real[type],
    principal: 'User:ann',
    host: '*',
    operation: OPERATIONS[operation],
    permissionType: 3,
  }));
  (await root.call(apis.CreateAcls, { creations })).results.forEach((result) => void check(result));
}

function isDenied(response) {
  return Object.entries(response).some(([name, value]) =>
    /errorCode$/i.test(name) ? DENIALS.includes(value) : value !== null && typeof value === 'object' && isDenied(value),
  );
}

/**
 * Checks that `needs` is enough, that no part of it can be left out, and that a refusal is the same for a resource that
 * does not exist. `attempts` each make one request, and give `{ isRefused, text }`.
 */
async function checkPermissions(t, { needs, given = [], shows }, attempts) {
  const isRefused = ({ isRefused, text }) => (shows === undefined ? isRefused : !text.includes(real[shows]));
  for (const missing of needs) {
    await grant([...given, ...needs.filter((need) => need !== missing)]);
    const other = { ...real, [missing[1]]: fake[missing[1]] };
    for (const [label, attempt] of attempts) {
      const outcome = await attempt(real);
      t.ok(isRefused(outcome), `${label} is refused without ${missing.join(' on the ')}`, outcome);
      if (shows === undefined) t.equal((await attempt(other)).text.replaceAll('fake-', 'real-'), outcome.text);
    }
  }
  await grant([...given, ...needs]);
  for (const [label, attempt] of attempts) {
    const outcome = await attempt(real);
    t.notOk(isRefused(outcome), `${label} is allowed`, outcome);
  }
}

t.test('the table has every API and route, and no other', (t) => {
  t.same([...OPEN_APIS, ...Object.keys(API_CASES)].sort(), Object.keys(apis).sort());
  t.same(Object.keys(ROUTE_CASES).sort(), routes.map(({ method, path }) => `${method} ${path}`).sort());
  t.end();
});

t.test('naming a forbidden topic twice does not show whether it exists', async (t) => {
  await grant([]);
  const answerFor = async (name) => {
    const topics = [{ name }, { name, topicId: 'AQAAAAAAAAAAAAAAAAAAAA' }];
    return JSON.stringify(await ann.call(apis.DeleteTopics, { topics }, 6)).replaceAll(name, '');
  };
  t.equal(await answerFor(real.topic), await answerFor(fake.topic));
});

for (const [name, testCase] of Object.entries(ROUTE_CASES)) {
  t.test(name, async (t) => {
    await createResources();
    const send = async (it, login) => {
      const [path, body] = testCase.request(it);
      const headers = { 'content-type': 'application/json', ...(login && { authorization: `Basic ${btoa(login)}` }) };
      const response = await fetch(broker.adminUrl + path, {
        method: name.split(' ')[0],
        headers,
        body: JSON.stringify(body),
      });
      return { status: response.status, isRefused: !response.ok, text: await response.text() };
    };
    for (const login of [undefined, 'root:wrong', 'nobody:wrong']) {
      t.equal((await send(real, login)).status, testCase.isOpen ? 200 : 401);
    }
    if (!testCase.isOpen) await checkPermissions(t, testCase, [[name, (it) => send(it, `ann:${PASSWORD}`)]]);
  });
}

for (const [name, cases] of Object.entries(API_CASES).filter(([name]) => name in apis)) {
  t.test(name, async (t) => {
    const api = apis[name];
    await createResources();
    for (const testCase of cases) {
      const { request, since = api.versions[0], until = api.versions[1] } = testCase;
      const stranger = await RawClient.connect(broker.port);
      t.equal(await stranger.call(api, until, request(real)), null, 'an anonymous client is hung up on');

      const attemptAt = (version) => async (it) => {
        const response = await ann.call(api, request(it), version);
        return { isRefused: isDenied(response), text: JSON.stringify(response) };
      };
      const versions = Array.from({ length: until - since + 1 }, (_, at) => since + at);
      await checkPermissions(
        t,
        testCase,
        versions.map((version) => [`version ${version}`, attemptAt(version)]),
      );
    }
  });
}
