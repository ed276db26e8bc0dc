import type { Call } from '../calls/declare.js';
import { Exchange, type Outlet } from '../calls/exchange.js';
import type { Handlers } from '../calls/handlers.js';
import type { AnyType, Decoded, Encodable } from '../codec/schema.js';
import type { Address } from './network.js';

/** A conversation with one shard of one node. Until it closes it loses, repeats and reorders nothing. */
export class Link extends Exchange {
  constructor(
    outlet: Outlet,
    handlers: Handlers,
    readonly node: number,
    readonly shard: number,
    readonly shardCount: number,
  ) {
    super(outlet, handlers);
  }
}

export type DownReason = 'closed' | 'silent';

export interface RosterNode {
  readonly id: number;
  readonly directoryId: string;
  /** Rises whenever the id passes to another directory, so that a node with an old roster accepts the successor. */
  readonly generation: number;
  /** Where its shard 0 listens. */
  readonly address: Address;
}

/** Who this node is, and whom it should be linked to. */
export interface Roster {
  readonly clusterId: string;
  /** The format that the cluster writes. */
  readonly formatVersion: number;
  readonly self: Pick<RosterNode, 'directoryId' | 'generation'>;
  /** It may include this node. Members of the cluster that it does not list yet are accepted too. */
  readonly nodes: readonly RosterNode[];
}

/** One shard's links to every shard of every node, itself and its siblings included. */
export interface Peers {
  /** The port that this shard listens on. */
  readonly port: number;
  /** What this shard answers to `visit`. A visitor has passed TLS and the cluster secret, but may be of any cluster. */
  readonly visitorHandlers: Handlers;

  /** Call it once every handler is ready. The links within this node are up when it returns. */
  open(): void;
  /** Unanswered requests settle with null. No listener is told. */
  close(): void;

  /** The link to the shard that holds `group` on `node`, if it is up. */
  linkTo(node: number, group: number): Link | null;
  linkToShard(node: number, shard: number): Link | null;
  links(): Iterable<Link>;

  onUp(listener: (link: Link) => void): void;
  /** A link that went down stays closed. Its successor is another object, and comes up later. */
  onDown(listener: (link: Link, reason: DownReason) => void): void;
  /** The link had a large backlog, and has none now. */
  onDrain(listener: (link: Link) => void): void;

  /** Until the first call, there are links within this node only. */
  setRoster(roster: Roster): void;
  /** One call over a connection of its own, for founding and joining. Null if it is unanswered, for whatever cause. */
  visit<Q extends AnyType, R extends AnyType>(
    address: Address,
    call: Call<Q, R>,
    request: Encodable<Q>,
    timeoutMs?: number,
  ): Promise<Decoded<R> | null>;
}
