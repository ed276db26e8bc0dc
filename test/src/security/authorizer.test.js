import * as fc from 'fast-check';
import t from 'tap';
import { Acls, aclKey } from '#ipc/cluster/security-tables.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { parseBrokerSettings } from '#ipc/settings/broker.js';
import { OPERATIONS } from '#src/security/access.js';
import { AclIndex } from '#src/security/acl-index.js';
import { Authorizer } from '#src/security/authorizer.js';

const [TOPIC, GROUP, LITERAL, PREFIXED, DENY, ALLOW, ALL] = [2, 3, 3, 4, 2, 3, 2];
const IMPLIED_BY = { describe: ['read', 'write', 'delete', 'alter'], describeConfigs: ['alterConfigs'] };

function authorizerWith(acls, set = {}) {
  const view = new ClusterView(0, parseBrokerSettings(set));
  const authorizer = new Authorizer(view, new Set(['User:root']));
  view.apply(acls.map((acl) => Acls.put(aclKey(acl), acl)));
  return { view, authorizer };
}

/** Kafka's rules, one ACL at a time. */
function model(acls, isOpenByDefault, operation, name) {
  const covers = ({ patternType, resourceName }) =>
    patternType === PREFIXED ? name.startsWith(resourceName) : [name, '*'].includes(resourceName);
  const onResource = acls.filter((acl) => acl.resourceType === TOPIC && covers(acl));
  const own = onResource.filter(
    (acl) => ['User:ann', 'User:*'].includes(acl.principal) && ['192.0.2.1', '*'].includes(acl.host),
  );
  const has = (permission, names) =>
    own.some(
      (acl) =>
        acl.permissionType === permission && [ALL, ...names.map((each) => OPERATIONS[each])].includes(acl.operation),
    );
  if (onResource.length === 0) return isOpenByDefault;
  return !has(DENY, [operation]) && has(ALLOW, [operation, ...(IMPLIED_BY[operation] ?? [])]);
}

const namesUpTo = (length) =>
  length === 0 ? [''] : ['', ...namesUpTo(length - 1).flatMap((rest) => [...'abc'].map((first) => first + rest))];
const anyAcl = fc.record({
  resourceType: fc.constantFrom(TOPIC, TOPIC, TOPIC, GROUP),
  resourceName: fc.oneof(
    { arbitrary: fc.stringMatching(/^[ab]{1,3}$/), weight: 9 },
    { arbitrary: fc.constant('*'), weight: 1 },
  ),
  patternType: fc.constantFrom(LITERAL, PREFIXED),
  principal: fc.constantFrom('User:ann', 'User:ann', 'User:bo', 'User:*'),
  host: fc.constantFrom('*', '*', '192.0.2.1', '192.0.2.2'),
  operation: fc.constantFrom(ALL, ...Object.values(OPERATIONS)),
  permissionType: fc.constantFrom(ALLOW, ALLOW, DENY),
});

t.test('the index decides as a scan of all ACLs does', async (t) => {
  const names = namesUpTo(4);
  const agrees = fc.property(fc.array(anyAcl, { maxLength: 30, size: 'max' }), fc.boolean(), (acls, isOpen) => {
    const { authorizer } = authorizerWith(acls, { 'allow.everyone.if.no.acl.found': String(isOpen) });
    const access = authorizer.accessFor('User:ann', '192.0.2.1');
    return Object.keys(OPERATIONS).every((operation) => {
      const expected = [...names, '*c'].map((name) => model(acls, isOpen, operation, name));
      const isSame = [...names, '*c'].every((name, at) => access.allows(operation, 'topic', name) === expected[at]);
      return isSame && access.allowsAny(operation, 'topic') === expected.includes(true);
    });
  });
  await t.resolves(fc.assert(agrees, { seed: 7, numRuns: 150 }));
});

t.test('a change binds open connections, a superuser is never bound, and IPv6 hosts match in any spelling', (t) => {
  const acl = {
    resourceType: TOPIC,
    resourceName: 't',
    patternType: LITERAL,
    principal: 'User:*',
    host: '*',
    operation: ALL,
    permissionType: ALLOW,
  };
  const { view, authorizer } = authorizerWith([acl]);
  const [ann, root] = ['User:ann', 'User:root'].map((principal) => authorizer.accessFor(principal, '::1'));
  t.equal(ann.allows('read', 'topic', 't'), true);
  const deny = { ...acl, host: '0:0:0:0:0:0:0:1', permissionType: DENY };
  view.apply([Acls.put(aclKey(deny), deny)]);
  t.same([ann.allows('read', 'topic', 't'), root.allows('read', 'topic', 't')], [false, true]);
  t.end();
});

t.test('asking again whether anything is allowed searches the ACLs only after they change', async (t) => {
  const acl = {
    resourceType: TOPIC,
    resourceName: 'a',
    patternType: LITERAL,
    principal: 'User:ann',
    host: '*',
    operation: ALL,
    permissionType: ALLOW,
  };
  const { view, authorizer } = authorizerWith([{ ...acl, principal: 'User:bob' }]);
  const access = authorizer.accessFor('User:ann', '192.0.2.1');
  t.equal(access.allowsAny('write', 'topic'), false);
  const searches = t.capture(AclIndex.prototype, 'representativeNames', AclIndex.prototype.representativeNames);
  t.equal(access.allowsAny('write', 'topic'), false);
  t.equal(searches().length, 0);
  view.apply([Acls.put(aclKey(acl), acl)]);
  t.equal(access.allowsAny('write', 'topic'), true);
});
