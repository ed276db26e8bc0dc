import type { Call } from '../../ipc/calls/declare.js';
import { sleep } from '../../ipc/clock.js';
import { FOUNDER } from '../../ipc/cluster/changes.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import type { Link } from '../../ipc/links/peers.js';
import { shardOf } from '../../ipc/placement.js';
import type { Log, LogIdentity, Origin } from '../../storage/log/log.js';
import { CatchUp } from '../replica/catch-up.js';
import { RaftEnvelope } from '../replica/messages.js';
import { Replica } from '../replica/replica.js';
import { Scheduler } from '../replica/scheduler.js';
import type { GroupKind, Service } from '../replica/service.js';
import { receiveSnapshots } from '../replica/snapshot-receiver.js';
import type { Shard } from './shard.js';

const STALL_CHECK_MS = 1000;
/** A leader whose journal write has taken this long hands its groups over. */
const STALLED_MS = 3000;
const RETIRE_POLL_MS = 20;
const RETIRE_TIMEOUT_MS = 5000;

interface NewReplica {
  readonly identity: LogIdentity;
  readonly founders: readonly number[];
  /** For a partition that is restored from the bucket. */
  readonly origin?: Origin | null;
}

/** The replicas of one shard, and what they share. */
export class RaftGroups {
  /** By group. */
  readonly replicas = new Map<number, Replica>();
  readonly scheduler: Scheduler;
  readonly catchUp: CatchUp;
  /** Elections that this shard's replicas have won. */
  electionsWon = 0;
  private readonly factories = new Map<number, ((replica: Replica) => Service)[]>();
  private readonly listeners: ((replica: Replica) => void)[] = [];
  private retiring = false;

  constructor(private readonly shard: Shard) {
    this.scheduler = new Scheduler(shard.clock);
    this.catchUp = new CatchUp(shard);
    shard.onStarted(() => this.start());
    shard.onStop(() => {
      for (const replica of this.replicas.values()) replica.close();
      this.replicas.clear();
      this.scheduler.stop();
    });
    shard.every(STALL_CHECK_MS, () => {
      if (shard.store.stalledMs < STALLED_MS) return;
      for (const replica of this.replicas.values()) replica.handOver();
    });
    shard.peerHandlers.onNotice(RaftEnvelope, ({ group, from, to, message }, link) => {
      this.addressed(group, to)?.receive({ node: (link as Link).node, incarnation: from }, message);
    });
    receiveSnapshots(shard);
  }

  /** `factory` runs for each replica of `kind` before its snapshot is restored, and adds its machines there. */
  define(kind: GroupKind, factory: (replica: Replica) => Service): void {
    this.factories.set(kind, [...(this.factories.get(kind) ?? []), factory]);
  }

  /** A founder starts as a voter among `founders`. Any other incarnation starts empty, and waits for its leader. */
  create({ identity, founders, origin }: NewReplica): Replica {
    const voters = identity.incarnation === FOUNDER ? founders.map((node) => ({ node, incarnation: FOUNDER })) : [];
    this.shard.store.create(
      identity,
      (log) => {
        const replica = this.adopt(log);
        if (voters.length > 0) replica.raft.appliedMembership = { voters, learners: [], revision: 0, fulfilled: 0 };
        return replica;
      },
      origin,
    );
    const replica = this.replicas.get(identity.group) as Replica;
    replica.raft.retiring = this.retiring;
    replica.start(true);
    return replica;
  }

  adopt(log: Log): Replica {
    const replica = new Replica(this.shard, log, this.factories.get(log.identity.kind) ?? []);
    this.replicas.set(replica.group, replica);
    return replica;
  }

  /** Deletes a replica and its data. */
  drop(replica: Replica): void {
    this.replicas.delete(replica.group);
    replica.close();
    replica.log.drop();
  }

  /** The replica that a message is meant for, unless it is gone, is another incarnation or is still recovering. */
  addressed(group: number, incarnation: number): Replica | undefined {
    const replica = this.replicas.get(group);
    return replica?.isRunning && replica.raft.self.incarnation === incarnation ? replica : undefined;
  }

  /** `listener` runs soon after a replica's role, leader, membership or set of members in sync has changed. */
  onChange(listener: (replica: Replica) => void): void {
    this.listeners.push(listener);
  }

  reportChange(replica: Replica): void {
    for (const listener of this.listeners) listener(replica);
  }

  /** Calls the shard of `node` that holds `group`. Null if there is no link, it closes or time runs out. */
  ask<Q extends AnyType, R extends AnyType>(
    node: number,
    group: number,
    call: Call<Q, R>,
    request: Encodable<Q>,
    timeoutMs: number,
  ): Promise<Decoded<R> | null> {
    const link = node < 0 ? null : this.shard.peers.linkTo(node, group);
    if (link === null) return Promise.resolve(null);
    return new Promise((resolve) => {
      const sequence = link.request(call, request, (reply) => {
        timer.cancel();
        resolve(reply);
      });
      const timer = this.shard.clock.after(timeoutMs, () => {
        link.forget(sequence);
        resolve(null);
      });
    });
  }

  async retire(): Promise<void> {
    const { clock } = this.shard;
    this.retiring = true;
    for (const replica of this.replicas.values()) replica.raft.retiring = true;
    for (const deadlineMs = clock.monotonic() + RETIRE_TIMEOUT_MS; clock.monotonic() < deadlineMs;) {
      const handingOver = [...this.replicas.values()].filter((replica) => replica.handOver());
      if (handingOver.length === 0) return;
      await sleep(clock, RETIRE_POLL_MS);
    }
  }

  private start(): void {
    const { peers } = this.shard;
    peers.onUp((link) => this.onLink(link, true));
    peers.onDown((link) => this.onLink(link, false));
    for (const replica of this.replicas.values()) replica.start(false);
  }

  private onLink(link: Link, isUp: boolean): void {
    for (const replica of this.replicas.values()) {
      if (shardOf(replica.group, link.shardCount) === link.shard) replica.onLink(link.node, isUp);
    }
  }
}
