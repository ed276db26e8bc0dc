/** The client's side of SASL: PLAIN (RFC 4616) and SCRAM (RFC 5802). */
import { createHash, createHmac, pbkdf2, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { OperatorError } from '../errors.js';
import { SaslAuthenticate } from '../kafka/apis/sasl-authenticate.js';
import { SaslHandshake } from '../kafka/apis/sasl-handshake.js';
import type { Connection } from './connection.js';
import { check, KafkaError } from './errors.js';

/** `code` is the mechanism's number in the credential APIs. */
export const SCRAM = {
  'SCRAM-SHA-256': { code: 1, digest: 'sha256', keyBytes: 32 },
  'SCRAM-SHA-512': { code: 2, digest: 'sha512', keyBytes: 64 },
} as const;
export type ScramMechanism = keyof typeof SCRAM;

export interface Credentials {
  readonly mechanism: ScramMechanism | 'PLAIN';
  readonly user: string;
  readonly password: string;
}

/** Kafka's bounds. Fewer would let a false broker guess the password cheaply, and more would let it stall us. */
export const MIN_ITERATIONS = 4096;
const MAX_ITERATIONS = 16_384;

export function saltPassword(
  mechanism: ScramMechanism,
  password: string,
  salt: Buffer,
  iterations: number,
): Promise<Buffer> {
  const { digest, keyBytes } = SCRAM[mechanism];
  return promisify(pbkdf2)(password, salt, iterations, keyBytes, digest);
}

/** The value for a connection's `authenticate` option. */
export function loginAs({ mechanism, user, password }: Credentials): (connection: Connection) => Promise<void> {
  return async (connection) => {
    const { errorCode, mechanisms } = await connection.call(SaslHandshake, { mechanism });
    if (errorCode !== 0) throw new KafkaError(errorCode, `the broker offers ${mechanisms.join(', ') || 'no login'}`);
    const say = async (message: string): Promise<string> =>
      check(await connection.call(SaslAuthenticate, { authBytes: Buffer.from(message) })).authBytes.toString();
    if (mechanism === 'PLAIN') await say(`\0${user}\0${password}`);
    else await scram(mechanism, user, password, say);
  };
}

async function scram(
  mechanism: ScramMechanism,
  user: string,
  password: string,
  say: (message: string) => Promise<string>,
): Promise<void> {
  const { digest } = SCRAM[mechanism];
  const sign = (key: Buffer, text: string): Buffer => createHmac(digest, key).update(text).digest();
  const ourNonce = randomBytes(18).toString('hex');
  const first = `n=${user.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${ourNonce}`;
  const challenge = await say(`n,,${first}`);

  const [, nonce = '', salt = '', count] = /^r=([^,]+),s=([^,]+),i=(\d+)/.exec(challenge) ?? [];
  const iterations = Number(count);
  if (!nonce.startsWith(ourNonce) || iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS) {
    throw new OperatorError('the broker sent an unacceptable SCRAM challenge; check that the address is right');
  }
  const salted = await saltPassword(mechanism, password, Buffer.from(salt, 'base64'), iterations);
  const final = `c=biws,r=${nonce}`;
  const transcript = `${first},${challenge},${final}`;
  const clientKey = sign(salted, 'Client Key');
  const signature = sign(createHash(digest).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, index) => byte ^ (signature[index] as number)));

  const [verdict] = (await say(`${final},p=${proof.toString('base64')}`)).split(',');
  if (verdict !== `v=${sign(sign(salted, 'Server Key'), transcript).toString('base64')}`) {
    throw new OperatorError('the broker could not prove that it knows this user; check that the address is right');
  }
}
