/** The security flags, checked together: no combination opens a port to strangers unless it says so. */
import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { MAX_NAME_LENGTH } from '../../ipc/cluster/security-tables.js';
import { OperatorError } from '../../ipc/errors.js';
import { isLoopback } from './address.js';
import { DEFAULTS, type Flags } from './flags.js';
import { readTextFile } from './text-file.js';

export const PASSWORD_VARIABLE = 'MILLRACE_SUPERUSER_PASSWORD';

const SHORTEST_SECRET = 16;

export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
  readonly ca: string | null;
}

export interface SecurityConfig {
  readonly scram: boolean;
  readonly tls: TlsFiles | null;
  /** Without a password, the user must exist already or log in by certificate. */
  readonly superuser: { readonly name: string; readonly password: string | null } | null;
  readonly clusterSecret: string | null;
  /** The address that the RPC ports are bound to. */
  readonly rpcBindHost: string;
}

function resolveTls({ tlsCert, tlsKey, tlsCa }: Flags): TlsFiles | null {
  if (tlsCert === undefined && tlsKey === undefined && tlsCa === undefined) return null;
  if (tlsCert === undefined || tlsKey === undefined)
    throw new OperatorError('TLS needs both --tls-cert and --tls-key.');
  return { cert: resolve(tlsCert), key: resolve(tlsKey), ca: tlsCa === undefined ? null : resolve(tlsCa) };
}

function readSecret(path: string): string {
  const secret = readTextFile('--cluster-secret-file', path).trim();
  if (secret.length >= SHORTEST_SECRET) return secret;
  throw new OperatorError(
    `The secret in ${path} has fewer than ${SHORTEST_SECRET} characters. Make one with: openssl rand -base64 32`,
  );
}

export function resolveSecurity(flags: Flags, superuserPassword: string | undefined): SecurityConfig {
  const { host = DEFAULTS.host, seeds = [], superuser } = flags;
  const tls = resolveTls(flags);
  const scram = flags.auth === 'scram';
  const authenticates = scram || Boolean(tls?.ca);
  if (!authenticates && !isLoopback(host) && !flags.allowAnonymous) {
    throw new OperatorError(
      `On --host ${host}, anyone who reaches this machine could read and delete all data. Add --auth scram --superuser NAME with ${PASSWORD_VARIABLE} set, or --allow-anonymous if the network is trusted.`,
    );
  }
  if (superuser !== undefined && !authenticates) {
    throw new OperatorError('--superuser does nothing while clients need not log in. Add --auth scram or --tls-ca.');
  }
  if ((superuser?.length ?? 0) > MAX_NAME_LENGTH) {
    throw new OperatorError(`--superuser must have at most ${MAX_NAME_LENGTH} characters.`);
  }
  if (superuserPassword && scram && superuser === undefined) {
    throw new OperatorError(`${PASSWORD_VARIABLE} is set, but not whose it is. Add --superuser NAME.`);
  }

  const secret = flags.clusterSecretFile === undefined ? null : readSecret(flags.clusterSecretFile);
  const guardsPeers = secret !== null || Boolean(tls?.ca);
  if (!guardsPeers && seeds.length > 0 && ![host, ...seeds.map((seed) => seed.host)].every(isLoopback)) {
    throw new OperatorError(
      'Links between nodes beyond loopback must be authenticated. Give every node the same --cluster-secret-file, or --tls-cert, --tls-key and --tls-ca.',
    );
  }
  // Whoever joins a cluster can read all of it. A node on its own that demands logins takes no peer without a secret.
  const shunsPeers = !guardsPeers && authenticates && seeds.length === 0;
  return {
    scram,
    tls,
    superuser: superuser === undefined ? null : { name: superuser, password: (scram && superuserPassword) || null },
    clusterSecret: shunsPeers ? randomBytes(32).toString('base64') : secret,
    rpcBindHost: guardsPeers || isLoopback(host) ? host : DEFAULTS.host,
  };
}
