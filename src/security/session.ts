import { type Clock, sleep } from '../../ipc/clock.js';
import { ApiVersions } from '../../ipc/kafka/apis/api-versions.js';
import { SaslAuthenticate } from '../../ipc/kafka/apis/sasl-authenticate.js';
import { SaslHandshake } from '../../ipc/kafka/apis/sasl-handshake.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { type Access, ANONYMOUS } from './access.js';
import { LoginFailure, LoginPostponed, type Step } from './mechanisms.js';

/** Slows down guessing. */
const FAILURE_DELAY_MS = 100;

const STRANGER: Access = { principal: ANONYMOUS, allows: () => false, allowsAny: () => false };

export interface SessionRules {
  readonly clock: Clock;
  /** Empty if SASL is off. */
  readonly mechanisms: ReadonlyMap<string, Step>;
  /** How long a SASL login lasts; 0 for ever. */
  readonly lifetimeMs: number;
  accessFor(principal: string, host: string): Access;
}

export interface LoginReply {
  readonly errorCode: number;
  readonly errorMessage?: string;
  readonly authBytes?: Buffer;
  readonly sessionLifetimeMs?: number;
}

/** Who is at the other end of one connection, and how far they are in proving it. */
export class Session {
  access: Access;
  /** After a handshake of version 0, tokens come in frames of their own, without a Kafka header. */
  takesBareTokens = false;
  /** Why the connection must close, once the reply that says so is out. */
  refusal: string | null = null;
  /** Null while no exchange is under way. */
  private step: Step | null = null;
  private mechanism: string | null = null;
  private hasUsedSasl = false;
  private expiresAt = Infinity;

  /** `principal` is given when nothing more needs proving, as with a client certificate. */
  constructor(
    private readonly rules: SessionRules,
    private readonly host: string,
    principal: string | null,
  ) {
    this.access = principal === null ? STRANGER : rules.accessFor(principal, host);
  }

  get isLoggedIn(): boolean {
    return this.access !== STRANGER;
  }

  /** Before the first login, and during a later one. */
  get isLoggingIn(): boolean {
    return !this.isLoggedIn || this.step !== null;
  }

  /** Why a request of this API may not be made now, or null if it may. */
  objectTo(apiKey: number): string | null {
    if (this.step !== null) return apiKey === SaslAuthenticate.key ? null : 'it broke off its login';
    if (this.isLoggedIn && (this.expiresAt === Infinity || this.rules.clock.monotonic() < this.expiresAt)) return null;
    if (apiKey === ApiVersions.key || apiKey === SaslHandshake.key || apiKey === SaslAuthenticate.key) return null;
    return this.isLoggedIn ? 'its login has expired' : 'it has not logged in';
  }

  /** Begins a login, or the renewal of one. */
  handshake(mechanism: string, bareTokens: boolean): { errorCode: number; mechanisms: string[] } {
    const mechanisms = [...this.rules.mechanisms.keys()];
    const step = this.rules.mechanisms.get(mechanism);
    if (mechanisms.length === 0) return { errorCode: ErrorCode.illegalSaslState, mechanisms };
    if (step === undefined || mechanism !== (this.mechanism ?? mechanism)) {
      this.refusal = 'it asked for a SASL mechanism that is not offered to it';
      return {
        errorCode: ErrorCode.unsupportedSaslMechanism,
        mechanisms: this.mechanism ? [this.mechanism] : mechanisms,
      };
    }
    this.step = step;
    this.mechanism = mechanism;
    this.takesBareTokens = bareTokens;
    return { errorCode: ErrorCode.none, mechanisms };
  }

  /** Null means that the connection should close with no reply. */
  async authenticate(token: Buffer): Promise<LoginReply | null> {
    if (this.step === null) {
      if (!this.isLoggedIn) this.refusal = 'it sent a SASL token before a handshake';
      return { errorCode: ErrorCode.illegalSaslState, errorMessage: 'No SASL exchange is under way.' };
    }
    try {
      const outcome = await this.step(token);
      this.step = 'next' in outcome ? outcome.next : null;
      if ('user' in outcome) this.logIn(`User:${outcome.user}`);
      const sessionLifetimeMs = 'user' in outcome ? this.rules.lifetimeMs : 0;
      return { errorCode: ErrorCode.none, authBytes: outcome.reply, sessionLifetimeMs };
    } catch (error) {
      if (!(error instanceof LoginFailure || error instanceof LoginPostponed)) throw error;
      this.refusal = `its ${this.mechanism} login failed: ${error.message}`;
      if (error instanceof LoginPostponed) return null;
      await sleep(this.rules.clock, FAILURE_DELAY_MS);
      return {
        errorCode: ErrorCode.saslAuthenticationFailed,
        errorMessage: `Authentication failed: ${error.message}.`,
      };
    }
  }

  private logIn(principal: string): void {
    const { clock, lifetimeMs } = this.rules;
    if (this.hasUsedSasl && principal !== this.access.principal) {
      throw new LoginFailure('a connection cannot change its user');
    }
    this.access = this.rules.accessFor(principal, this.host);
    this.hasUsedSasl = true;
    this.takesBareTokens = false;
    this.expiresAt = lifetimeMs > 0 ? clock.monotonic() + lifetimeMs : Infinity;
  }
}
