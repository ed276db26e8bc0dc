/** Leaders tell every node about themselves, so that failover never waits for the controller. */
import { notice } from '../../ipc/calls/declare.js';
import { type Leadership, LeadershipType, NO_NODE } from '../../ipc/cluster/changes.js';
import { array } from '../../ipc/codec/schema.js';
import type { Link } from '../../ipc/links/peers.js';
import type { Replica } from '../replica/replica.js';
import type { Shard } from './shard.js';

const LeadersAnnounced = notice('leaders announced', array(LeadershipType));

/** Null if the replica has nothing to say: only the leader of a term speaks for it. */
function describe(replica: Replica, last: Leadership | undefined): Leadership | null {
  const { group, term, raft } = replica;
  if (!replica.isLeader) return last === undefined ? null : { ...last, leader: NO_NODE };
  const { voters, fulfilled } = raft.appliedMembership;
  return { group, term, leader: raft.self.node, inSync: replica.inSync, voters, revision: fulfilled };
}

export function installAnnouncements(shard: Shard): void {
  const announced = new WeakMap<Replica, Leadership>();
  let news: Leadership[] = [];

  function broadcast(): void {
    const list = news;
    news = [];
    shard.peers.linkToShard(shard.nodeId, 0)?.tell(LeadersAnnounced, list);
    for (const link of shard.peers.links()) if (isRemoteFirstShard(link)) link.tell(LeadersAnnounced, list);
  }

  function isRemoteFirstShard(link: Link): boolean {
    return link.shard === 0 && link.node !== shard.nodeId;
  }

  function greet(link: Link): void {
    if (!isRemoteFirstShard(link)) return;
    const known = [...shard.groups.replicas.values()].flatMap((replica) => announced.get(replica) ?? []);
    if (known.length > 0) link.tell(LeadersAnnounced, known);
  }

  shard.groups.onChange((replica) => {
    const last = announced.get(replica);
    const current = describe(replica, last);
    if (current === null || (last !== undefined && JSON.stringify(current) === JSON.stringify(last))) return;
    announced.set(replica, current);
    if (news.push(current) === 1) shard.clock.soon(broadcast);
  });
  shard.peers.onUp(greet);

  if (shard.index !== 0) return;
  shard.peerHandlers.onNotice(LeadersAnnounced, (list) => {
    shard.publish(list.map((leadership) => ({ kind: 'leadership', ...leadership })));
  });
}
