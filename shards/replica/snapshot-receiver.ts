/** The follower's side of a snapshot: the log is rebuilt beside the old one, which it replaces in one step. */
import { DecodeError } from '../../ipc/codec/reader.js';
import type { Decoded } from '../../ipc/codec/schema.js';
import type { Link } from '../../ipc/links/peers.js';
import type { Install } from '../../storage/log/log.js';
import type { Store } from '../../storage/store.js';
import { acceptLeader } from '../raft/core.js';
import { decline } from '../raft/follower.js';
import type { Shard } from '../runtime/shard.js';
import { SnapshotPart, type snapshotPart } from './messages.js';
import type { Replica } from './replica.js';

/** A sender that is silent for this long has given up. */
const IDLE_MS = 10_000;

export class IncomingSnapshot {
  nextPart = 1;
  /** When the last part was done with; Infinity while one is being stored, which must not be disturbed. */
  idleSinceMs: number;
  hasFilledDisk = false;

  constructor(
    readonly store: Store,
    readonly install: Install,
    readonly term: number,
    nowMs: number,
  ) {
    this.idleSinceMs = nowMs;
  }
}

/** Gives up a snapshot whose sender has fallen silent or no longer leads, or for which the disk has no room. */
export function expireSnapshot(replica: Replica, nowMs: number): void {
  const { incoming, raft } = replica;
  if (incoming === null) return;
  if (incoming.store.isFull) {
    // At once, since the part that is being stored may be waiting for the very space that this frees.
    incoming.install.abort();
    incoming.hasFilledDisk = true;
  }
  if (incoming.idleSinceMs === Infinity) return;
  const isLive = replica.isRunning && raft.leader !== null && raft.term === incoming.term;
  if (!isLive || incoming.hasFilledDisk || nowMs - incoming.idleSinceMs > IDLE_MS) abort(replica);
}

export function receiveSnapshots(shard: Shard): void {
  shard.peerHandlers.onCall(SnapshotPart, async (request, link) => {
    const replica = shard.groups.addressed(request.group, request.to);
    const sender = { node: (link as Link).node, incarnation: request.from };
    if (replica === undefined || !acceptLeader(replica.raft, sender, request.term)) return false;
    if (replica.incoming?.idleSinceMs === Infinity) return false;
    try {
      const isAccepted = request.part === 0 ? begin(shard, replica, request) : await store(shard, replica, request);
      // A follower that needs a snapshot may give no other answer that tells of its disk.
      if (replica.raft.effects.isFull()) decline(replica.raft, sender, 0);
      return isAccepted;
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      shard.logger.warn(`refused a snapshot of group ${replica.group} from node ${sender.node}: ${error.message}`);
      abort(replica);
      return false;
    }
  });
}

function begin(shard: Shard, replica: Replica, { bytes, term }: Decoded<typeof snapshotPart>): boolean {
  abort(replica);
  if (shard.store.isFull) return false;
  const install = replica.log.beginInstall(bytes);
  // What is committed here must never be taken back.
  if (install.offset < replica.raft.commit) {
    install.abort();
    return false;
  }
  if (!shard.store.hasRoomFor(install.bytes)) {
    if (replica.lackedRoomAt !== replica.raft.commit) {
      shard.logger.warn(`group ${replica.group} needs ${install.bytes} bytes of disk to catch up: free some space`);
    }
    replica.lackedRoomAt = replica.raft.commit;
    install.abort();
    return false;
  }
  replica.lackedRoomAt = null;
  replica.incoming = new IncomingSnapshot(shard.store, install, term, shard.clock.monotonic());
  replica.wake();
  return true;
}

async function store(shard: Shard, replica: Replica, request: Decoded<typeof snapshotPart>): Promise<boolean> {
  const { incoming } = replica;
  if (incoming === null || incoming.term !== request.term || incoming.nextPart !== request.part) return false;
  incoming.nextPart++;
  incoming.idleSinceMs = Infinity;
  if (request.bytes.length === 0) {
    await incoming.install.finish();
    replica.incoming = null;
    if (replica.isRunning) replica.onInstalled();
  } else {
    await incoming.install.write(request.bytes);
    incoming.idleSinceMs = shard.clock.monotonic();
    expireSnapshot(replica, incoming.idleSinceMs);
  }
  return replica.isRunning;
}

function abort(replica: Replica): void {
  replica.incoming?.install.abort();
  replica.incoming = null;
}
