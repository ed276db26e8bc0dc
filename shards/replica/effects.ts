import { entrySize, isFramed, isHidden } from '../../storage/log/entry.js';
import type { Member } from '../raft/membership.js';
import type { Outgoing } from '../raft/messages.js';
import type { Progress } from '../raft/progress.js';
import type { Effects } from '../raft/state.js';
import type { Shard } from '../runtime/shard.js';
import { RaftEnvelope } from './messages.js';
import type { Replica } from './replica.js';

/** Entries wait once a link has this much unsent. Votes and answers never do. */
const LINK_BACKLOG_BYTES = 8 << 20;

function holdsRecords(entries: Buffer): boolean {
  for (let at = 0; isFramed(entries, at, entries.length - at); at += entrySize(entries, at)) {
    if (!isHidden(entries, at)) return true;
  }
  return false;
}

/** Carries out what one replica's Raft core asks for. */
export class ReplicaEffects implements Effects {
  constructor(
    private readonly shard: Shard,
    private readonly replica: Replica,
  ) {}

  nowMs(): number {
    return this.shard.clock.monotonic();
  }

  random(): number {
    return this.shard.random();
  }

  isReachable({ node }: Member): boolean {
    return this.shard.peers.linkTo(node, this.replica.group) !== null;
  }

  hasRoom({ node }: Member): boolean {
    return (this.shard.peers.linkTo(node, this.replica.group)?.backlogBytes ?? Infinity) < LINK_BACKLOG_BYTES;
  }

  canStore(entries: Buffer, fromReserve: boolean): boolean {
    const { store } = this.shard;
    if (this.replica.incoming !== null) return false;
    // Commands are small and always taken, since they are how a full disk gets room again.
    return !((store.isBacklogged || (store.isFull && !fromReserve)) && holdsRecords(entries));
  }

  isFull(): boolean {
    return this.shard.store.isFull || this.replica.lackedRoomAt === this.replica.raft.commit;
  }

  send(to: Member, message: Outgoing): void {
    const { group, raft, isRunning } = this.replica;
    if (!isRunning) return;
    const envelope = { group, from: raft.self.incarnation, to: to.incarnation, message };
    this.shard.peers.linkTo(to.node, group)?.tell(RaftEnvelope, envelope);
  }

  readEntries(follower: Progress): void {
    void this.shard.groups.catchUp.readEntries(this.replica, follower);
  }

  sendSnapshot(follower: Progress): void {
    void this.shard.groups.catchUp.sendSnapshot(this.replica, follower);
  }

  wake(): void {
    this.replica.wake();
  }

  changed(): void {
    this.replica.onChanged();
  }

  confirmed(round: number): void {
    this.replica.onConfirmed(round);
  }
}
