import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { OperatorError } from '../../ipc/errors.js';
import { LOOPBACK } from '../../src/node/ports.js';
import { type Launcher, type Layout, LocalCluster, type NodeLayout, run } from './local.js';
import { EAGER_HOUSEKEEPING } from './millrace.js';
import type { Target } from './target.js';

/** Any sixteen bytes in base64 will do. */
const CLUSTER_ID = 'bWlsbHJhY2UtYmVuY2gtMQ';

/** What is added to the distribution's own settings. A later line of a properties file wins. */
async function overrides(node: NodeLayout, { plan, nodes, certificate }: Layout): Promise<string[]> {
  const listener = `PLAINTEXT://${LOOPBACK}:${node.port}`;
  const majority = Math.floor(nodes.length / 2) + 1;
  const lines = [
    `node.id=${node.id}`,
    `log.dirs=${join(node.directory, 'data')}`,
    `listeners=${listener},CONTROLLER://${LOOPBACK}:${node.peerPort}`,
    `advertised.listeners=${listener}`,
    `controller.quorum.voters=${nodes.map(({ id, peerPort }) => `${id}@${LOOPBACK}:${peerPort}`).join()}`,
    `offsets.topic.replication.factor=${nodes.length}`,
    `transaction.state.log.replication.factor=${nodes.length}`,
    `transaction.state.log.min.isr=${majority}`,
    `min.insync.replicas=${majority}`,
    // By default a deleted topic keeps its disk for a minute, and deletions begin half a minute after the start.
    'log.segment.delete.delay.ms=100',
    'log.initial.task.delay.ms=100',
  ];
  if (plan.eagerHousekeeping) lines.push(...EAGER_HOUSEKEEPING);
  if (certificate !== null) {
    const keystore = join(node.directory, 'keystore.pem');
    await writeFile(keystore, await Promise.all([readFile(certificate.key), readFile(certificate.cert)]));
    lines.push(
      'listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:SSL',
      ...['ssl.keystore.type=PEM', `ssl.keystore.location=${keystore}`],
      ...['ssl.truststore.type=PEM', `ssl.truststore.location=${certificate.cert}`],
    );
  }
  return lines;
}

/** Apache Kafka in KRaft mode, from an unpacked 3.x distribution, with its own settings, scripts and JVM flags. */
export function kafkaTarget(home: string, directory: string): Target {
  const stockFile = join(home, 'config', 'kraft', 'server.properties');
  if (!existsSync(stockFile)) {
    throw new OperatorError(`${stockFile} is missing; give --kafka the folder of an Apache Kafka 3.x distribution`);
  }
  const launcher: Launcher = {
    peerPorts: 1,
    async prepare(node, layout) {
      const file = join(node.directory, 'server.properties');
      await writeFile(file, [await readFile(stockFile, 'utf8'), ...(await overrides(node, layout))].join('\n'));
      // The scripts would otherwise open a JMX port on every interface.
      const env = { LOG_DIR: join(node.directory, 'logs'), KAFKA_JMX_OPTS: '-XX:+DisableAttachMechanism' };
      const format = ['format', '--cluster-id', CLUSTER_ID, '--config', file];
      await run(join(home, 'bin', 'kafka-storage.sh'), format, { env: { ...process.env, ...env } });
      return { argv: [join(home, 'bin', 'kafka-server-start.sh'), file], env };
    },
  };
  return { name: 'Kafka', kind: 'kafka', start: (plan) => LocalCluster.start(launcher, plan, directory) };
}
