import { randomUUID } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loginAs } from '../../ipc/client/sasl.js';
import { OperatorError } from '../../ipc/errors.js';
import { LOOPBACK } from '../../src/node/ports.js';
import { type DiscardingStore, startDiscardingStore } from '../discarding/store.js';
import { type Launcher, LocalCluster } from './local.js';
import type { Target } from './target.js';

export const PROGRAM = fileURLToPath(new URL('../../../bin/millrace.cjs', import.meta.url));
const SUPERUSER = 'bench';

export const EAGER_HOUSEKEEPING = ['log.retention.check.interval.ms=250', 'log.cleaner.backoff.ms=250'];

/** A first sequential read never uses the disk cache. Without the cache, a repeated one does not either. */
const TIERING = ['remote.log.manager.task.interval.ms=1000', 'remote.log.cache.bytes=0'];

export interface MillraceOptions {
  readonly directory: string;
  readonly shards?: number;
  /** Further flags for `millrace start`. */
  readonly flags: readonly string[];
  /** An s3:// URL, for tiered plans. */
  readonly store?: string;
}

export function millraceTarget({ directory, shards, flags, store }: MillraceOptions): Target {
  const password = randomUUID();
  let prefix = '';
  let discarding: DiscardingStore | undefined;
  const launcher: Launcher = {
    peerPorts: shards ?? availableParallelism(),
    authenticate: loginAs({ mechanism: 'SCRAM-SHA-256', user: SUPERUSER, password }),
    async prepare(node, { plan, nodes, certificate }) {
      const all = ['--data-dir', join(node.directory, 'data'), '--port', node.port, '--admin-port', node.adminPort];
      all.push('--rpc-port', node.peerPort);
      if (shards !== undefined) all.push('--shards', shards);
      if (nodes.length > 1) {
        const seeds = nodes.map(({ peerPort }) => `${LOOPBACK}:${peerPort}`).join();
        all.push('--node-id', node.id, '--seeds', seeds);
      }
      if (certificate !== null) all.push('--tls-cert', certificate.cert, '--tls-key', certificate.key);
      if (plan.authentication) all.push('--auth', 'scram', '--superuser', SUPERUSER);
      if (plan.eagerHousekeeping) all.push(...EAGER_HOUSEKEEPING.flatMap((setting) => ['--set', setting]));
      if (plan.tiered) all.push('--tiered-storage', prefix, ...TIERING.flatMap((setting) => ['--set', setting]));
      return {
        argv: [process.execPath, PROGRAM, 'start', ...all.map(String), ...flags],
        env: {
          ...(plan.authentication && { MILLRACE_SUPERUSER_PASSWORD: password }),
          ...(plan.tiered === 'discarding' && discarding?.environment),
        },
      };
    },
  };
  const start: Target['start'] = async (plan) => {
    if (!plan.tiered) return LocalCluster.start(launcher, plan, directory);
    if (plan.tiered === 'discarding') discarding ??= await startDiscardingStore();
    const own = plan.tiered === 'discarding' ? discarding : undefined;
    const url = own?.url ?? store;
    if (!url?.startsWith('s3://')) throw new OperatorError('this needs --store s3://BUCKET/PREFIX');
    prefix = `${url}/${randomUUID()}`;
    return Object.assign(await LocalCluster.start(launcher, plan, directory), { store: prefix, storePid: own?.pid });
  };
  return { name: 'Millrace', kind: 'millrace', start };
}
