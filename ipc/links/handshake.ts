/**
 * The acceptor sends a challenge. The dialer, then the acceptor, send a hello that proves the cluster secret and names
 * the sender. A visit is open from there on. For a link, the node with the higher id and then the one with the lower
 * send their consent, so that when both dial at once, one side alone chooses between the two connections.
 */
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { EMPTY } from '../codec/bytes.js';
import { codec } from '../codec/compile.js';
import { DecodeError, type Reader } from '../codec/reader.js';
import { bytes, type Decoded, type Encodable, string, struct, union } from '../codec/schema.js';
import { Writer } from '../codec/writer.js';
import type { Connection, ConnectionSink } from './connection.js';
import { Identity } from './identity.js';

const Step = union({
  challenge: struct({ protocol: string, nonce: bytes }),
  hello: struct({ nonce: bytes, proof: bytes, identity: Identity.nullable() }),
  consent: struct({}),
  refusal: struct({ objection: string }),
});
/** Fixed at the first format, so that programs of any two versions can tell each other what they read. */
export const HandshakeStep = codec(Step, 1);

const PROTOCOL = 'millrace';
const NONCE_BYTES = 24;
const WRONG_SECRET = 'the cluster secrets differ: give every node the same --cluster-secret-file';

/** A refusal that passes by itself, and is not worth a line in the log. */
export const NOT_NOW = '';

export interface Party {
  readonly dialing: boolean;
  readonly secret: string | null;
  /** Null for a visitor, and for a node that has no cluster yet. */
  readonly identity: Identity | null;
  /** Asked again before each step, since other connections come up meanwhile. */
  objectTo(other: Identity): string | null;
  /** Must establish the connection. `other` is null for a visit. */
  opened(other: Identity | null): void;
  /** `objection` is null if the connection just broke. */
  failed(objection: string | null): void;
}

export class Handshake implements ConnectionSink {
  private readonly nonce: Buffer;
  private otherNonce = EMPTY;
  private other: Identity | null = null;
  private expected: Decoded<typeof Step>['kind'];

  constructor(
    private readonly connection: Connection,
    private readonly party: Party,
  ) {
    this.nonce = party.secret === null ? EMPTY : randomBytes(NONCE_BYTES);
    this.expected = party.dialing ? 'challenge' : 'hello';
  }

  start(): void {
    this.connection.start(this);
    if (!this.party.dialing) this.send({ kind: 'challenge', protocol: PROTOCOL, nonce: this.nonce });
  }

  receive(frame: Reader): void {
    const step = HandshakeStep.read(frame);
    if (step.kind === 'refusal') this.abandon(step.objection);
    else if (step.kind !== this.expected) throw new DecodeError(`a ${step.kind} in place of a ${this.expected}`);
    else if (step.kind === 'challenge') this.onChallenge(step.protocol, step.nonce);
    else if (step.kind === 'hello') this.onHello(step.nonce, step.proof, step.identity);
    else this.proceed(true);
  }

  closed(): void {
    this.party.failed(this.connection.fault);
  }

  private onChallenge(protocol: string, nonce: Buffer): void {
    if (protocol !== PROTOCOL) throw new DecodeError('the other side is not a Millrace node');
    this.otherNonce = nonce;
    this.expected = 'hello';
    this.sayHello();
  }

  private onHello(nonce: Buffer, proof: Buffer, other: Identity | null): void {
    const { dialing, identity } = this.party;
    if (!dialing) this.otherNonce = nonce;
    const wanted = this.proofBy(!dialing);
    if (proof.length !== wanted.length || !timingSafeEqual(proof, wanted)) {
      this.refuse(WRONG_SECRET);
      return;
    }
    if (!dialing) this.sayHello();
    this.other = other;
    this.expected = 'consent';
    if ((dialing ? identity : other) === null) this.party.opened(null);
    else this.proceed(false);
  }

  private proceed(consented: boolean): void {
    const { other, party } = this;
    if (other === null || party.identity === null) {
      this.refuse(NOT_NOW);
      return;
    }
    const objection = party.objectTo(other);
    if (objection !== null) {
      this.refuse(objection);
      return;
    }
    const speaksFirst = party.identity.node > other.node;
    if (speaksFirst !== consented) this.send({ kind: 'consent' });
    if (consented) party.opened(other);
  }

  private sayHello(): void {
    const { identity, dialing } = this.party;
    this.send({ kind: 'hello', nonce: this.nonce, proof: this.proofBy(dialing), identity });
  }

  /** The role is part of the proof, so that nobody can hand a node's own proof back to it. */
  private proofBy(dialer: boolean): Buffer {
    const { secret, dialing } = this.party;
    if (secret === null) return EMPTY;
    const [first, second] = dialing ? [this.otherNonce, this.nonce] : [this.nonce, this.otherNonce];
    const subject = [dialer, first.toString('hex'), second.toString('hex')].join();
    return createHmac('sha256', secret).update(subject).digest();
  }

  private refuse(objection: string): void {
    this.send({ kind: 'refusal', objection });
    this.abandon(objection);
  }

  private abandon(objection: string): void {
    this.connection.fault = objection;
    this.connection.close(objection);
  }

  private send(step: Encodable<typeof Step>): void {
    const frame = new Writer();
    HandshakeStep.write(frame, step);
    this.connection.send(frame);
  }
}
