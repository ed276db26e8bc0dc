import { randomUUID } from 'node:crypto';
import { Client } from '../../ipc/client/client.js';
import { loginAs } from '../../ipc/client/sasl.js';
import { type Acl, createAcls, deleteAcls, setPassword } from '../../src/operations/security.js';
import { SHAPES } from '../load/shapes.js';
import { saturate } from '../load/steps.js';
import { type Measurement, throughput } from '../measure.js';
import type { Scenario } from '../scenario.js';

const USER = 'writer';

/** The first lets the user write. The rest name it or others, and topics like the real one, so that none is far off. */
function tenThousandAcls(): Acl[] {
  return Array.from({ length: 10_000 }, (_, index) => ({
    resourceType: 'topic',
    resourceName: index === 0 ? 'millrace-bench-' : `millrace-bench-other-${index}`,
    pattern: index % 2 === 0 ? 'prefixed' : 'literal',
    principal: `User:${index % 10 === 0 ? USER : `other-${index % 100}`}`,
    host: '*',
    operation: 'write',
    permission: index % 3 === 0 ? 'allow' : 'deny',
  }));
}

export const acls: Scenario = {
  name: 'acls',
  summary: 'small as a superuser, who is not checked, and as a plain user among 10,000 ACLs',
  plan: { authentication: true },
  needs: 'millrace',
  async run(trial) {
    const figures = async (label: string, client: Client): Promise<Measurement[]> => {
      const [window] = await saturate(trial, SHAPES.small, client);
      return throughput(window, 'record').map((figure) => ({ ...figure, name: `${figure.name} ${label}` }));
    };
    const credentials = { mechanism: 'SCRAM-SHA-256', user: USER, password: randomUUID() } as const;
    await setPassword(trial.client, USER, credentials.password, [credentials.mechanism]);
    await createAcls(trial.client, tenThousandAcls());
    trial.defer(() => deleteAcls(trial.client, [{}]));
    const user = new Client({ ...trial.client.options, authenticate: loginAs(credentials) });
    trial.defer(() => user.close());
    return [...(await figures('unchecked', trial.client)), ...(await figures('checked', user))];
  },
};
