import type { Clock, Timer } from '../clock.js';
import type { Connection } from './connection.js';
import { NOT_NOW } from './handshake.js';
import { duplicateOf, type Identity } from './identity.js';
import type { Address } from './network.js';
import type { Link } from './peers.js';

const FIRST_REDIAL_MS = 20;
/** A node that restarts dials out by itself, so this delays only the healing of a network fault. */
const LAST_REDIAL_MS = 500;
const TWIN_PROVEN_MS = 2000;

export interface Attachment {
  readonly link: Link;
  readonly connection: Connection;
  readonly identity: Identity;
}

export interface Dialer {
  readonly clock: Clock;
  random(): number;
  /** Calls `done` once the connection is a link, or has failed. */
  dial(node: number, shard: number, address: Address, done: () => void): void;
}

/** One shard's links to the shards of one other node, which it keeps dialing while it has the node's address. */
export class RemoteNode {
  readonly attached = new Map<number, Attachment>();
  /** Empty while there is no link, since the node may come back with other shards. */
  ports: readonly number[] = [];
  private address: Address | null = null;
  private readonly dialing = new Set<number>();
  private redial: Timer | null = null;
  private redialMs = FIRST_REDIAL_MS;
  private contestedAtMs = Infinity;

  constructor(
    private readonly id: number,
    private readonly dialer: Dialer,
  ) {}

  setAddress(address: Address | null): void {
    this.address = address;
    this.redial?.cancel();
    this.redial = null;
    this.dialMissing();
  }

  /** The process that is linked keeps its place until its links close. `choosing` is true on the lower node. */
  objectTo(other: Identity, choosing: boolean): string | null {
    if (this.attached.size > 0 && this.ports.length !== other.ports.length) return this.contest();
    const present = this.attached.get(other.shard);
    if (present === undefined) return null;
    if (present.identity.boot !== other.boot) return this.contest();
    return choosing ? NOT_NOW : null;
  }

  attach(attachment: Attachment): void {
    this.attached.set(attachment.identity.shard, attachment);
    this.ports = attachment.identity.ports;
    this.redialMs = FIRST_REDIAL_MS;
    this.dialMissing();
  }

  detach(shard: number): void {
    this.attached.delete(shard);
    this.contestedAtMs = Infinity;
    if (this.attached.size === 0) this.ports = [];
    this.dialLater();
  }

  /** A node that has rebooted meets its own dead links. Only ones that outlive the silence limit prove a twin. */
  private contest(): string {
    const nowMs = this.dialer.clock.monotonic();
    this.contestedAtMs = Math.min(this.contestedAtMs, nowMs);
    return nowMs - this.contestedAtMs > TWIN_PROVEN_MS ? duplicateOf(this.id) : NOT_NOW;
  }

  private dialMissing(): void {
    if (this.address === null) return;
    for (const [shard, port] of [this.address.port, ...this.ports.slice(1)].entries()) {
      if (this.attached.has(shard) || this.dialing.has(shard)) continue;
      this.dialing.add(shard);
      this.dialer.dial(this.id, shard, { host: this.address.host, port }, () => {
        this.dialing.delete(shard);
        if (!this.attached.has(shard)) this.dialLater();
      });
    }
  }

  private dialLater(): void {
    if (this.redial !== null || this.address === null) return;
    this.redial = this.dialer.clock.after(this.redialMs * (1 - this.dialer.random() / 2), () => {
      this.redial = null;
      this.dialMissing();
    });
    this.redialMs = Math.min(LAST_REDIAL_MS, 2 * this.redialMs);
  }
}
