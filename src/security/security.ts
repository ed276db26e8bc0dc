import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { Clock } from '../../ipc/clock.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import type { Pool } from '../../ipc/pool.js';
import { hostOf, isLoopback } from '../config/address.js';
import type { SecurityConfig } from '../config/security-config.js';
import { type Access, ANONYMOUS, unrestricted } from './access.js';
import { Authorizer } from './authorizer.js';
import { Users } from './credentials.js';
import { offeredMechanisms } from './mechanisms.js';
import { QuotaKeeper } from './quotas.js';
import { Session, type SessionRules } from './session.js';

/** The subject of a verified client certificate, spelt as Kafka does: most specific part first. */
function certifiedPrincipal(socket: Socket): string | null {
  const subject = (socket as TLSSocket).authorized
    ? (socket as TLSSocket).getPeerX509Certificate()?.subject
    : undefined;
  return subject ? `User:${subject.split('\n').reverse().join(',')}` : null;
}

/** Who may connect to one node, and what they may then do. The Kafka port and the admin port share it. */
export class Security {
  readonly users: Users;
  readonly quotas: QuotaKeeper;
  /** Whether clients must prove who they are, and ACLs therefore apply. */
  readonly isEnforced: boolean;
  private readonly rules: SessionRules;

  constructor(
    private readonly config: SecurityConfig,
    view: ClusterView,
    pool: Pool,
    clock: Clock,
  ) {
    this.users = new Users(view, pool);
    this.quotas = new QuotaKeeper(view, clock);
    this.isEnforced = config.scram || Boolean(config.tls?.ca);
    const listed = view.settings['super.users'].split(';').map((principal) => principal.trim());
    const superusers = new Set(config.superuser === null ? listed : [...listed, `User:${config.superuser.name}`]);
    const authorizer = new Authorizer(view, superusers);
    this.rules = {
      clock,
      mechanisms: config.scram ? offeredMechanisms(this.users, config.tls !== null) : new Map(),
      lifetimeMs: view.settings['connections.max.reauth.ms'],
      accessFor: (principal, host) =>
        this.isEnforced ? authorizer.accessFor(principal, host) : unrestricted(principal),
    };
  }

  /** Null if the client has no way to log in: it needs a certificate, and has none that is valid. */
  openSession(socket: Socket, host: string): Session | null {
    const principal = this.isEnforced ? certifiedPrincipal(socket) : ANONYMOUS;
    return principal === null && !this.config.scram ? null : new Session(this.rules, host, principal);
  }

  /** For a caller whom the admin port of some node of the cluster has already authenticated. */
  sessionOf(principal: string, host: string): Session {
    return new Session(this.rules, host, principal);
  }

  /** Like PLAIN, HTTP Basic is refused where the password would cross a network in the clear. */
  takesHttpPassword({ socket }: IncomingMessage): boolean {
    return this.config.scram && (this.config.tls !== null || isLoopback(hostOf(socket) ?? ''));
  }

  /** By HTTP Basic, or by certificate. */
  async authenticateHttp(request: IncomingMessage): Promise<Access | null> {
    const { socket, headers } = request;
    const host = hostOf(socket) ?? '';
    const [, encoded] = /^Basic +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
    if (encoded === undefined || !this.config.scram) {
      const session = this.openSession(socket, host);
      return session?.isLoggedIn ? session.access : null;
    }
    if (!this.takesHttpPassword(request)) return null;
    const [, user, password] = /^([^:]+):(.+)$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
    if (user === undefined || password === undefined) return null;
    const isRight = (await this.users.checkPassword(user, password)) === 'right';
    return isRight ? this.rules.accessFor(`User:${user}`, host) : null;
  }
}
