/** SCRAM credentials (RFC 5802), which also serve to check the passwords of PLAIN and of the admin port. */
import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { type Credential, Credentials, credentialKey } from '../../ipc/cluster/security-tables.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { SaltPassword } from '../../ipc/password.js';
import type { Pool } from '../../ipc/pool.js';

export interface ScramMechanism {
  readonly name: string;
  /** Kafka's code. */
  readonly code: number;
  readonly hash: string;
  readonly keyBytes: number;
}

export const SCRAM_SHA_256: ScramMechanism = { name: 'SCRAM-SHA-256', code: 1, hash: 'sha256', keyBytes: 32 };
export const SCRAM_SHA_512: ScramMechanism = { name: 'SCRAM-SHA-512', code: 2, hash: 'sha512', keyBytes: 64 };
export const SCRAM_MECHANISMS = [SCRAM_SHA_256, SCRAM_SHA_512];

export const MIN_ITERATIONS = 4096;
export const MAX_ITERATIONS = 16_384;

const SALT_BYTES = 24;
const MAX_PENDING_CHECKS = 512;

/** What a client sends to set a password. */
export interface SaltedPassword {
  readonly iterations: number;
  readonly salt: Buffer;
  readonly saltedPassword: Uint8Array;
}

export function hmac({ hash }: ScramMechanism, key: Uint8Array, text: string): Buffer {
  return createHmac(hash, key).update(text).digest();
}

/** Keeps only what proves a password, and cannot stand in for it. */
export function toCredential(user: string, mechanism: ScramMechanism, salted: SaltedPassword): Credential {
  const { iterations, salt, saltedPassword } = salted;
  const storedKey = createHash(mechanism.hash)
    .update(hmac(mechanism, saltedPassword, 'Client Key'))
    .digest();
  const serverKey = hmac(mechanism, saltedPassword, 'Server Key');
  return { user, mechanism: mechanism.code, iterations, salt, storedKey, serverKey };
}

export async function deriveCredential(
  pool: Pool,
  user: string,
  password: string,
  mechanism: ScramMechanism,
  { salt, iterations }: Omit<SaltedPassword, 'saltedPassword'> = {
    salt: randomBytes(SALT_BYTES),
    iterations: MIN_ITERATIONS,
  },
): Promise<Credential> {
  const { hash, keyBytes } = mechanism;
  // A copy, since cloning a Buffer would send the whole slab that it shares with others.
  const input = { password, salt: Uint8Array.from(salt), iterations, hash, keyBytes };
  return toCredential(user, mechanism, { salt, iterations, saltedPassword: await pool.run(SaltPassword, input) });
}

/** The cluster's users. An unknown one is treated like one with a wrong password, so that names cannot be probed. */
export class Users {
  private pendingChecks = 0;

  constructor(
    private readonly view: ClusterView,
    private readonly pool: Pool,
  ) {}

  find(user: string, mechanism: ScramMechanism): Credential | undefined {
    return this.view.row(Credentials, credentialKey(user, mechanism.code));
  }

  findOrDecoy(user: string, mechanism: ScramMechanism): Credential {
    // Like a real salt, it is the same on every node and after a restart. Only a login reveals the cluster's id.
    const salt = hmac(mechanism, Buffer.from(this.view.clusterId), user).subarray(0, SALT_BYTES);
    const key = randomBytes(mechanism.keyBytes);
    const decoy = { user, mechanism: mechanism.code, iterations: MIN_ITERATIONS, salt, storedKey: key, serverKey: key };
    return this.find(user, mechanism) ?? decoy;
  }

  /** `busy` is a quick refusal to take on more hashing, and says nothing about the password. */
  async checkPassword(user: string, password: string): Promise<'right' | 'wrong' | 'busy'> {
    if (this.pendingChecks >= MAX_PENDING_CHECKS) return 'busy';
    this.pendingChecks++;
    try {
      // The two credentials are set separately, and may stem from different passwords.
      const matches = SCRAM_MECHANISMS.map(async (mechanism) => {
        const stored = this.findOrDecoy(user, mechanism);
        const { storedKey } = await deriveCredential(this.pool, user, password, mechanism, stored);
        return timingSafeEqual(storedKey, stored.storedKey);
      });
      return (await Promise.all(matches)).includes(true) ? 'right' : 'wrong';
    } finally {
      this.pendingChecks--;
    }
  }
}
