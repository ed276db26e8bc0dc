import { attempt, Refusal } from '../../../ipc/cluster/operation.js';
import { Credentials } from '../../../ipc/cluster/security-tables.js';
import { DescribeUserScramCredentials } from '../../../ipc/kafka/apis/describe-user-scram-credentials.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { SCRAM_MECHANISMS } from '../../security/credentials.js';
import { handler } from '../handler.js';
import { requireCluster } from './rows.js';

export const describeUserScramCredentials = handler(DescribeUserScramCredentials, ({ users }, context) => {
  const verdict = attempt(() => requireCluster(context, 'describe'));
  if (verdict.errorCode !== ErrorCode.none) return verdict;

  const isRepeated = new Map<string, boolean>();
  for (const { name } of users ?? []) isRepeated.set(name, isRepeated.has(name));
  if (isRepeated.size === 0) for (const [, { user }] of context.view.rows(Credentials)) isRepeated.set(user, false);

  const results = [...isRepeated].map(([user, repeated]) => {
    const { value, ...outcome } = attempt(() => {
      if (repeated) throw new Refusal(ErrorCode.duplicateResource, 'The request names this user twice.');
      const held = SCRAM_MECHANISMS.flatMap((mechanism) => context.security.users.find(user, mechanism) ?? []);
      if (held.length === 0) throw new Refusal(ErrorCode.resourceNotFound, 'There is no such user.');
      return held.map(({ mechanism, iterations }) => ({ mechanism, iterations }));
    });
    return { user, ...outcome, credentialInfos: value ?? [] };
  });
  return { results };
});
