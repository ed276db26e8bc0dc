import assert from 'node:assert';
import type { Call } from '../../ipc/calls/declare.js';
import type { Timer } from '../../ipc/clock.js';
import { type Change, ViewChanged } from '../../ipc/cluster/changes.js';
import { DecodeError } from '../../ipc/codec/reader.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import type { Link } from '../../ipc/links/peers.js';
import { Store } from '../../storage/store.js';
import type { RemoteTier } from '../archive/remote-tier.js';
import type { Replica } from '../replica/replica.js';
import { RaftGroups } from './raft-groups.js';
import type { Environment, Shard } from './shard.js';
import { Reporters } from './statistics.js';

const CALL_TIMEOUT_MS = 5000;

/** Makes an environment's members those of the subclass. */
const WithEnvironment = class {
  constructor(environment: Environment) {
    Object.assign(this, environment);
  }
} as new (
  environment: Environment,
) => Environment;

/** A shard through its life: areas are installed on it, then it starts, then it stops. */
export class RunningShard extends WithEnvironment implements Shard {
  readonly groups: RaftGroups;
  readonly reporters = new Reporters();
  readonly tiers = new Map<number, RemoteTier>();
  isStopping = false;
  private opened: Store | null = null;
  private readonly startActions: (() => void)[] = [];
  private readonly stopActions: (() => void | Promise<void>)[] = [];

  constructor(environment: Environment) {
    super(environment);
    this.groups = new RaftGroups(this);
    this.peerHandlers.onNotice(ViewChanged, (changes, from) => {
      if ((from as Link).node !== this.nodeId) throw new DecodeError('a view came from another node');
      this.view.apply(changes);
    });
  }

  get store(): Store {
    assert(this.opened !== null, 'the store is used before recovery has ended');
    return this.opened;
  }

  replica(group: number): Replica | undefined {
    return this.groups.replicas.get(group);
  }

  remoteTier(group: number): RemoteTier | null {
    return this.tiers.get(group) ?? null;
  }

  askLeader<Q extends AnyType, R extends AnyType>(
    group: number,
    call: Call<Q, R>,
    request: Encodable<Q>,
    timeoutMs = CALL_TIMEOUT_MS,
  ): Promise<Decoded<R> | null> {
    const local = this.replica(group)?.leader ?? -1;
    const leader = local >= 0 ? local : this.view.leaderOf(group);
    return this.groups.ask(leader, group, call, request, timeoutMs);
  }

  publish(changes: readonly Change[]): void {
    assert(this.index === 0);
    this.gateway.tell(ViewChanged, changes);
    for (let sibling = 1; sibling < this.count; sibling++) {
      this.peers.linkToShard(this.nodeId, sibling)?.tell(ViewChanged, changes);
    }
    // Last, since a listener may publish in turn.
    this.view.apply(changes);
  }

  onStarted(action: () => void): void {
    if (this.opened === null) this.startActions.push(action);
    else action();
  }

  onStop(action: () => void | Promise<void>): void {
    this.stopActions.push(action);
  }

  every(intervalMs: number | (() => number), action: () => void | Promise<void>): void {
    let timer: Timer | undefined;
    const wait = (): void => {
      if (this.isStopping) return;
      timer = this.clock.after(typeof intervalMs === 'number' ? intervalMs : intervalMs(), async () => {
        await action();
        wait();
      });
    };
    this.onStarted(wait);
    this.onStop(() => timer?.cancel());
  }

  async start(): Promise<void> {
    const { disk, clock, logger, generation, sizes } = this;
    this.opened = await Store.open({
      disk,
      clock,
      logger,
      generation,
      sizes,
      directoryId: this.profile.directoryId,
      shard: this.index,
      shardCount: this.count,
      adopt: (log) => this.groups.adopt(log),
      onFailure: this.fail,
    });
    this.peers.open();
    for (const action of this.startActions.splice(0)) action();
  }

  /** Hands every leadership to another node, where there is one. All shards should do so before any stops. */
  retire(): Promise<void> {
    return this.groups.retire();
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    for (const action of this.stopActions.toReversed()) await action();
    this.peers.close();
    await this.store.close();
  }
}
