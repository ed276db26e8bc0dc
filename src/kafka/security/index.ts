import type { Handler } from '../handler.js';
import { alterClientQuotas } from './alter-client-quotas.js';
import { alterUserScramCredentials } from './alter-user-scram-credentials.js';
import { createAcls } from './create-acls.js';
import { deleteAcls } from './delete-acls.js';
import { describeAcls } from './describe-acls.js';
import { describeClientQuotas } from './describe-client-quotas.js';
import { describeUserScramCredentials } from './describe-user-scram-credentials.js';
import { saslAuthenticate, saslHandshake } from './sasl.js';

export const securityHandlers: readonly Handler[] = [
  saslHandshake,
  saslAuthenticate,
  createAcls,
  describeAcls,
  deleteAcls,
  alterUserScramCredentials,
  describeUserScramCredentials,
  alterClientQuotas,
  describeClientQuotas,
];
