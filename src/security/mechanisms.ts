/** The server's side of each SASL mechanism. */
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { EMPTY } from '../../ipc/codec/bytes.js';
import { hmac, SCRAM_MECHANISMS, type ScramMechanism, type Users } from './credentials.js';

export const PLAIN = 'PLAIN';
const NONCE_BYTES = 18;

/** The client is told the message, so it never holds what the client sent or whether a user exists. */
export class LoginFailure extends Error {}

/** Closes the connection without a verdict, since clients do not retry a failed login. */
export class LoginPostponed extends Error {}

/** What a token leads to: the next step, or the user that it has proved. */
export type Outcome = { readonly reply: Buffer } & ({ readonly next: Step } | { readonly user: string });
export type Step = (token: Buffer) => Outcome | Promise<Outcome>;

/** Channel binding is not offered. The groups are the header, the identity to act as, the rest, the user and the nonce. */
const CLIENT_FIRST = /^([ny],(?:a=([^,]*))?,)(n=([^,]+),r=([\x21-\x2b\x2d-\x7e]+)(?:,[a-z]+=[^,]*)*)$/i;
/** The groups are all but the proof, the header again, the nonce and the proof. */
const CLIENT_FINAL = /^(c=([^,]*),r=([^,]+)(?:,[a-z]+=[^,]*)*),p=([a-z\d+/]+={0,2})$/i;

function wrongPassword(): LoginFailure {
  return new LoginFailure('the user name or the password is wrong');
}

function checkActsAsSelf(actAs: string, user: string): void {
  if (actAs !== '' && actAs !== user) throw new LoginFailure('a user cannot act as another');
}

function unescapeName(name: string): string {
  if (/=(?!2C|3D)/.test(name)) throw new LoginFailure('"=" in a user name must be sent as "=3D"');
  return name.replace(/=2C|=3D/g, (escaped) => (escaped === '=2C' ? ',' : '='));
}

function scram(mechanism: ScramMechanism, users: Users): Step {
  return (firstToken) => {
    const [, header, actAs = '', bare, name, clientNonce] = CLIENT_FIRST.exec(firstToken.toString()) ?? [];
    if (header === undefined || name === undefined) throw new LoginFailure('the first SCRAM message is malformed');
    const user = unescapeName(name);
    checkActsAsSelf(unescapeName(actAs), user);
    const { salt, iterations, storedKey, serverKey } = users.findOrDecoy(user, mechanism);
    const nonce = clientNonce + randomBytes(NONCE_BYTES).toString('hex');
    const challenge = `r=${nonce},s=${salt.toString('base64')},i=${iterations}`;

    const next: Step = (finalToken) => {
      const [, signed, binding, echoed, proof] = CLIENT_FINAL.exec(finalToken.toString()) ?? [];
      // librdkafka before 2.6.1 puts its own nonce in front once more.
      const isFresh = echoed === nonce || echoed === clientNonce + nonce;
      if (proof === undefined || !isFresh || binding !== Buffer.from(header).toString('base64')) {
        throw new LoginFailure('the final SCRAM message does not continue this exchange');
      }
      const transcript = `${bare},${challenge},${signed}`;
      const signature = hmac(mechanism, storedKey, transcript);
      const clientKey = Buffer.from(proof, 'base64').map((byte, at) => byte ^ (signature[at] ?? 0));
      if (!timingSafeEqual(createHash(mechanism.hash).update(clientKey).digest(), storedKey)) throw wrongPassword();
      return { reply: Buffer.from(`v=${hmac(mechanism, serverKey, transcript).toString('base64')}`), user };
    };
    return { reply: Buffer.from(challenge), next };
  };
}

function plain(users: Users): Step {
  return async (token) => {
    const [actAs = '', user, password, surplus] = token.toString().split('\0');
    if (!user || !password || surplus !== undefined) throw new LoginFailure('the PLAIN message is malformed');
    checkActsAsSelf(actAs, user);
    const verdict = await users.checkPassword(user, password);
    if (verdict === 'busy') throw new LoginPostponed('too many passwords are being checked');
    if (verdict === 'wrong') throw wrongPassword();
    return { reply: EMPTY, user };
  };
}

/** The first step of each mechanism, by name. PLAIN shows the password, so it needs TLS. */
export function offeredMechanisms(users: Users, isEncrypted: boolean): ReadonlyMap<string, Step> {
  const steps = new Map(SCRAM_MECHANISMS.map((mechanism) => [mechanism.name, scram(mechanism, users)]));
  return isEncrypted ? steps.set(PLAIN, plain(users)) : steps;
}
