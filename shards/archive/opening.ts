/** What a node does about its bucket before it serves clients. It runs on shard 0. */
import { sleep } from '../../ipc/clock.js';
import { untilView } from '../../ipc/cluster/wait.js';
import { OperatorError } from '../../ipc/errors.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import { StoreError } from '../../storage/objects/object-store.js';
import type { Bucket } from './bucket.js';
import { claim, foreignPrefix, readOwner } from './owner.js';
import { RestoreInterrupted, restore } from './restore.js';
import { ObjectDamage } from './stored.js';

/** A store that is down or slow must not keep a node from serving what it has. */
const PATIENCE_MS = 5000;
const POLL_MS = 200;
const RETRY_MS = 2000;

export class Opening {
  /** Whether the prefix has been seen to be this cluster's, with nothing left to restore. */
  isOpen = false;
  /** Null once clients may be served, or why the node must not start. */
  readonly verdict: Promise<string | null>;
  private decide: ((problem: string | null) => void) | null = null;
  /** Clients must wait, or one could create a topic that is about to be restored. */
  private isRestoring: boolean;

  constructor(
    private readonly bucket: Bucket,
    private readonly wantsRestore: boolean,
  ) {
    this.isRestoring = wantsRestore;
    this.verdict = new Promise((resolve) => {
      this.decide = resolve;
    });
  }

  /** Goes on after the verdict, for as long as the store is out of reach. */
  async run(): Promise<void> {
    const { shard } = this.bucket;
    while (!shard.isStopping && !this.isOpen) {
      try {
        await this.attempt();
      } catch (error) {
        if (this.isFatal(error) && this.decide !== null) return this.settle(error.message);
        if (error instanceof OperatorError) this.bucket.faults.say('restore', error.message);
        else if (!(error instanceof RestoreInterrupted)) this.goOnWithoutStore(error);
        await sleep(shard.clock, error instanceof RestoreInterrupted ? POLL_MS : RETRY_MS);
      }
    }
    this.settle(null);
  }

  private async attempt(): Promise<void> {
    const { store, shard } = this.bucket;
    const { view, clock } = shard;
    // Wrong credentials are named at once, without waiting for the other nodes.
    await this.patiently(readOwner(store));
    while (!(await untilView(view, clock, RETRY_MS, () => view.clusterId !== ''))) if (shard.isStopping) return;

    // Before the owner is read, since a restore takes the prefix first and creates topics afterwards.
    const isEmpty = view.topics.size === 0;
    const owner = await this.patiently(this.wantsRestore ? readOwner(store) : claim(store, view.clusterId));
    const isOurs = owner?.clusterId === view.clusterId;
    if (!isOurs && !this.wantsRestore) throw foreignPrefix(store, owner);
    if (!isOurs && !isEmpty) {
      throw new OperatorError('--restore needs a cluster without topics. Start it on empty data directories.');
    }
    this.isRestoring = !isOurs || owner.restoring;
    if (this.isRestoring) {
      const tenure = shard.replica(CONTROLLER_GROUP)?.tenure ?? null;
      if (tenure === null) throw new RestoreInterrupted();
      await restore(this.bucket, owner, () => shard.replica(CONTROLLER_GROUP)?.tenure === tenure);
    }
    this.isOpen = true;
  }

  private patiently<T>(request: Promise<T>): Promise<T> {
    const { store, shard } = this.bucket;
    const slow = new StoreError('unavailable', `The store ${store.url} has not answered in ${PATIENCE_MS / 1000} s.`);
    const timer = shard.clock.after(PATIENCE_MS, () => this.goOnWithoutStore(slow));
    return request.finally(() => timer.cancel());
  }

  private isFatal(error: unknown): error is Error {
    if (error instanceof StoreError) return error.fault !== 'unavailable';
    return error instanceof OperatorError || error instanceof ObjectDamage;
  }

  private goOnWithoutStore(error: unknown): void {
    this.bucket.faults.report(error);
    if (!this.isRestoring) this.settle(null);
  }

  private settle(problem: string | null): void {
    this.decide?.(problem);
    this.decide = null;
  }
}
