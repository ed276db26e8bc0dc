import { type Call, call } from '../calls/declare.js';
import type { Handlers } from '../calls/handlers.js';
import { FORMAT_VERSION } from '../codec/compile.js';
import { type AnyType, type Decoded, type Encodable, struct, uint16 } from '../codec/schema.js';
import { shardOf } from '../placement.js';
import type { FrameSink } from '../ring/reader.js';
import type { Connection } from './connection.js';
import { NOT_NOW } from './handshake.js';
import { type Identity, objectionTo } from './identity.js';
import { Loopback } from './loopback.js';
import type { Address, Pipe } from './network.js';
import { type DownReason, Link, type Peers, type Roster } from './peers.js';
import { type Dialer, RemoteNode } from './remote-node.js';
import { type Admission, Switchboard, type SwitchboardOptions } from './switchboard.js';

const VISIT_TIMEOUT_MS = 5000;

/** A node links to others only once all its shards have answered this, and so are ready. */
const AskPort = call('links.port', struct({}), uint16);

export interface MeshOptions extends SwitchboardOptions {
  readonly nodeId: number;
  readonly shard: number;
  readonly shardCount: number;
  /** Shard `i` listens on this port plus `i`. With port 0, each takes a free one. */
  readonly address: Address;
  readonly handlers: Handlers;
  /** The newest format that this node reads. */
  readonly readsFormat?: number;
  random(): number;
}

/** Keeps one shard linked to every shard of the cluster. */
export class Mesh implements Peers {
  port = 0;
  readonly visitorHandlers: Handlers;
  private readonly switchboard: Switchboard;
  private readonly boot: number;
  private readonly local: { link: Link; pipe: Pipe }[] = [];
  private readonly remotes = new Map<number, RemoteNode>();
  private readonly upListeners: ((link: Link) => void)[] = [];
  private readonly downListeners: ((link: Link, reason: DownReason) => void)[] = [];
  private readonly drainListeners: ((link: Link) => void)[] = [];
  private roster: Roster | null = null;
  private ports: number[] | null = null;
  private closed = false;

  constructor(private readonly options: MeshOptions) {
    this.switchboard = new Switchboard(options);
    this.visitorHandlers = this.switchboard.visitorHandlers;
    this.boot = Math.floor(options.random() * 2 ** 48);
    options.handlers.onCall(AskPort, () => this.port);
  }

  /** Takes the port. Connections are turned away until `open`. */
  async listen(): Promise<void> {
    const { network, address, shard } = this.options;
    const own = { host: address.host, port: address.port === 0 ? 0 : address.port + shard };
    this.port = await network.listen(own, (stream) => {
      if (this.local.length === 0) stream.close();
      else this.switchboard.accept(stream, this.admission());
    });
  }

  open(): void {
    const { shardCount } = this.options;
    for (let sibling = 0; sibling < shardCount; sibling++) this.openLocal(sibling);
    const ports: number[] = [];
    let missing = shardCount;
    for (const { link } of this.local) {
      link.request(AskPort, {}, (port) => {
        if (port === null) return;
        ports[link.shard] = port;
        if (--missing > 0) return;
        this.ports = ports;
        this.followRoster();
      });
      for (const listener of this.upListeners) listener(link);
    }
  }

  close(): void {
    this.closed = true;
    for (const remote of this.remotes.values()) remote.setAddress(null);
    this.switchboard.close();
    this.options.network.close();
    for (const { link, pipe } of this.local) {
      pipe.close();
      link.close();
    }
  }

  linkTo(node: number, group: number): Link | null {
    const shardCount = node === this.options.nodeId ? this.local.length : this.remotes.get(node)?.ports.length;
    return this.linkToShard(node, shardOf(group, shardCount ?? 0));
  }

  linkToShard(node: number, shard: number): Link | null {
    const link = (node === this.options.nodeId ? this.local[shard] : this.remotes.get(node)?.attached.get(shard))?.link;
    return link?.isOpen ? link : null;
  }

  *links(): Iterable<Link> {
    for (const { link } of this.local) if (link.isOpen) yield link;
    for (const { attached } of this.remotes.values()) for (const { link } of attached.values()) yield link;
  }

  onUp(listener: (link: Link) => void): void {
    this.upListeners.push(listener);
  }

  onDown(listener: (link: Link, reason: DownReason) => void): void {
    this.downListeners.push(listener);
  }

  onDrain(listener: (link: Link) => void): void {
    this.drainListeners.push(listener);
  }

  setRoster(roster: Roster): void {
    this.roster = roster;
    // Deferred, since closing a link calls listeners, and the caller may be in the middle of applying a change.
    this.options.clock.soon(() => this.followRoster());
  }

  visit<Q extends AnyType, R extends AnyType>(
    address: Address,
    asked: Call<Q, R>,
    request: Encodable<Q>,
    timeoutMs = VISIT_TIMEOUT_MS,
  ): Promise<Decoded<R> | null> {
    return this.switchboard.visit(address, asked, request, timeoutMs);
  }

  private openLocal(sibling: number): void {
    const { network, clock, handlers, nodeId, shard, shardCount } = this.options;
    const sink: FrameSink = { receive: (frame) => link.receive(frame), close: () => this.takeDown(link, 'closed') };
    const pipe =
      sibling === shard ? new Loopback(clock, sink) : network.openPipe(sibling, sink, () => this.drained(link));
    const link = new Link(pipe, handlers, nodeId, sibling, shardCount);
    this.local.push({ link, pipe });
  }

  private get identity(): Identity | null {
    const { roster, ports, boot } = this;
    if (roster === null || ports === null) return null;
    const { nodeId: node, shard, readsFormat = FORMAT_VERSION } = this.options;
    const { clusterId, formatVersion: writesFormat, self } = roster;
    const { directoryId, generation } = self;
    return { clusterId, node, directoryId, generation, shard, boot, ports, writesFormat, readsFormat };
  }

  private followRoster(): void {
    const { roster, identity } = this;
    if (roster === null || identity === null || this.closed) return;
    for (const { id } of roster.nodes) if (id !== identity.node) this.remote(id);
    for (const [id, remote] of this.remotes) {
      for (const attachment of [...remote.attached.values()]) {
        const objection = objectionTo(attachment.identity, identity, roster);
        if (objection !== null) attachment.connection.close(objection);
      }
      remote.setAddress(roster.nodes.find((node) => node.id === id)?.address ?? null);
    }
  }

  private remote(node: number): RemoteNode {
    const remote = this.remotes.get(node) ?? new RemoteNode(node, this.dialer());
    this.remotes.set(node, remote);
    return remote;
  }

  private dialer(): Dialer {
    const dial: Dialer['dial'] = (node, shard, address, done) => {
      const admission = this.admission();
      this.switchboard.dial(address, {
        identity: admission.identity,
        objectTo: (other) =>
          admission.objectTo(other) ?? (other.node === node && other.shard === shard ? null : NOT_NOW),
        admit: (connection, other) => {
          admission.admit(connection, other);
          done();
        },
        failed: done,
      });
    };
    return { clock: this.options.clock, random: this.options.random, dial };
  }

  private admission(): Admission {
    const { identity } = this;
    return {
      identity,
      objectTo: (other) => {
        if (identity === null || this.roster === null) return NOT_NOW;
        const objection = objectionTo(other, identity, this.roster);
        return objection ?? this.remotes.get(other.node)?.objectTo(other, identity.node < other.node) ?? null;
      },
      admit: (connection, other) => this.admit(connection, other),
    };
  }

  private admit(connection: Connection, identity: Identity): void {
    const { node, shard, ports } = identity;
    const remote = this.remote(node);
    remote.attached.get(shard)?.connection.close('the other side has replaced it');
    const link = new Link(connection, this.options.handlers, node, shard, ports.length);
    connection.establish({
      receive: (frame) => link.receive(frame),
      drained: () => this.drained(link),
      closed: (reason, cause) => {
        remote.detach(shard);
        if (!this.closed) this.options.logger.info(`lost the link to shard ${shard} of node ${node}: ${cause}`);
        this.takeDown(link, reason);
      },
    });
    remote.attach({ link, connection, identity });
    this.options.logger.debug(`linked to shard ${shard} of node ${node}`);
    for (const listener of this.upListeners) listener(link);
  }

  private drained(link: Link): void {
    for (const listener of this.drainListeners) listener(link);
  }

  private takeDown(link: Link, reason: DownReason): void {
    link.close();
    if (!this.closed) for (const listener of this.downListeners) listener(link, reason);
  }
}
