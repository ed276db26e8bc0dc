import { Credentials, credentialKey } from '../../ipc/cluster/security-tables.js';
import { OperatorError } from '../../ipc/errors.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import { EditSecurityRows } from '../../shards/messages/security.js';
import type { NodeConfig } from '../config/node-config.js';
import { PASSWORD_VARIABLE } from '../config/security-config.js';
import { operateOne } from '../kafka/admin/operate.js';
import type { Broker } from '../kafka/broker.js';
import { deriveCredential, SCRAM_MECHANISMS } from './credentials.js';

/** Creates the superuser unless it exists. A password that was changed since is never set back by a restart. */
export async function ensureFirstUser(broker: Broker, { security, seeds }: NodeConfig): Promise<void> {
  const { view, pool, logger } = broker;
  const { name = '', password = null } = security.superuser ?? {};
  if (password === null) {
    if (!security.scram || security.tls?.ca || view.rowCount(Credentials) > 0) return;
    const problem = `Nobody can log in, since the cluster has no user. Give --superuser NAME and set ${PASSWORD_VARIABLE}.`;
    // In a cluster, another node may be about to create one.
    if (seeds.length === 0) throw new OperatorError(problem);
    return logger.warn(problem);
  }
  if (SCRAM_MECHANISMS.some((mechanism) => broker.security.users.find(name, mechanism) !== undefined)) {
    return logger.info({ user: name }, `The superuser exists, so ${PASSWORD_VARIABLE} is not used`);
  }

  const credentials = await Promise.all(
    SCRAM_MECHANISMS.map((mechanism) => deriveCredential(pool, name, password, mechanism)),
  );
  const rows = credentials.map((credential) => Credentials.put(credentialKey(name, credential.mechanism), credential));
  while (broker.shards.of(CONTROLLER_GROUP).isOpen) {
    const result = await operateOne(broker, EditSecurityRows, { rows, onlyIfNew: true });
    if (result.errorCode === ErrorCode.none) return logger.info({ user: name }, 'The superuser is set up');
    if (result.errorCode !== ErrorCode.requestTimedOut) {
      throw new OperatorError(`Cannot create the superuser: ${result.errorMessage}`);
    }
    logger.warn('Waiting for a majority of the nodes, to create the superuser');
  }
}
