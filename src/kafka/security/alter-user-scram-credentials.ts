import type { ChangeOf } from '../../../ipc/cluster/changes.js';
import { attempt, Refusal } from '../../../ipc/cluster/operation.js';
import { Credentials, credentialKey } from '../../../ipc/cluster/security-tables.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import { AlterUserScramCredentials } from '../../../ipc/kafka/apis/alter-user-scram-credentials.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import {
  MAX_ITERATIONS,
  MIN_ITERATIONS,
  SCRAM_MECHANISMS,
  toCredential,
  type Users,
} from '../../security/credentials.js';
import { catchUp } from '../admin/operate.js';
import { handler } from '../handler.js';
import { commitRows, requireCluster, requireName } from './rows.js';

const MAX_SALT_BYTES = 256;

type Alteration = RequestOf<typeof AlterUserScramCredentials>['deletions' | 'upsertions'][number];

function plan(alteration: Alteration, users: Users): ChangeOf<'row'> {
  const { name } = alteration;
  requireName('user name', name, ErrorCode.unacceptableCredential);
  const mechanism = SCRAM_MECHANISMS.find(({ code }) => code === alteration.mechanism);
  if (mechanism === undefined)
    throw new Refusal(ErrorCode.unsupportedSaslMechanism, 'There is no such SCRAM mechanism.');
  const key = credentialKey(name, mechanism.code);
  if (!('salt' in alteration)) {
    if (users.find(name, mechanism) !== undefined) return Credentials.remove(key);
    throw new Refusal(ErrorCode.resourceNotFound, `The user has no ${mechanism.name} credential.`);
  }
  const { iterations, salt, saltedPassword } = alteration;
  if (iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS) {
    throw new Refusal(
      ErrorCode.unacceptableCredential,
      `Iterations must be from ${MIN_ITERATIONS} to ${MAX_ITERATIONS}.`,
    );
  }
  if (salt.length === 0 || salt.length > MAX_SALT_BYTES || saltedPassword.length !== mechanism.keyBytes) {
    const rule = `The salt must have 1 to ${MAX_SALT_BYTES} bytes, and the salted password ${mechanism.keyBytes}.`;
    throw new Refusal(ErrorCode.unacceptableCredential, rule);
  }
  return Credentials.put(key, toCredential(name, mechanism, alteration));
}

/** All the changes to one user succeed or fail together. */
export const alterUserScramCredentials = handler(
  AlterUserScramCredentials,
  async ({ deletions, upsertions }, context) => {
    await catchUp(context);
    const byUser = new Map<string, Alteration[]>();
    for (const alteration of [...deletions, ...upsertions]) {
      const own = byUser.get(alteration.name) ?? [];
      byUser.set(alteration.name, own);
      own.push(alteration);
    }
    const plans = [...byUser.values()].map((own) =>
      attempt(() => {
        requireCluster(context, 'alter');
        if (new Set(own.map(({ mechanism }) => mechanism)).size < own.length) {
          throw new Refusal(ErrorCode.duplicateResource, 'A request may change each credential only once.');
        }
        return own.map((alteration) => plan(alteration, context.security.users));
      }),
    );
    const users = [...byUser.keys()];
    const results = await commitRows(context, plans);
    return { results: results.map((result, at) => ({ ...result, user: users[at] ?? '' })) };
  },
);
