import type { TopicSettings } from '../../ipc/settings/topic.js';
import { earlier, type KafkaOffset, later } from '../../storage/offsets.js';
import { evictBelow, evictFirst, type Retention, retainedFrom } from '../../storage/retention.js';
import type { Replica } from '../replica/replica.js';
import type { Shard } from '../runtime/shard.js';
import { segmentsPassed } from './followers.js';
import { raiseStart } from './log-start.js';

const FOLLOWS_TOTAL = -2;

function totalRetention(settings: TopicSettings): Retention {
  return { ms: settings['retention.ms'], bytes: settings['retention.bytes'] };
}

function localRetention(settings: TopicSettings): Retention {
  const total = totalRetention(settings);
  const [ms, bytes] = [settings['local.retention.ms'], settings['local.retention.bytes']];
  return { ms: ms === FOLLOWS_TOTAL ? total.ms : ms, bytes: bytes === FOLLOWS_TOTAL ? total.bytes : bytes };
}

/** The leader raises the log start past what has expired, and every replica evicts what it need not keep. */
export function applyRetention(shard: Shard, replica: Replica): Promise<void> {
  const { log, partition } = replica;
  let evictable: KafkaOffset = log.kafkaStart;
  if (partition === null) return evictBelow(log, evictable);
  const { settings } = partition.topic;
  const nowMs = shard.clock.now();
  const tier = shard.remoteTier(replica.group);
  // What a full disk evicted ahead of the start is in no tier, and consumers must not be sent to it.
  if (tier === null && replica.serving && log.localStart > log.kafkaStart) void raiseStart(replica, log.localStart);
  if (tier !== null && tier.endOffset > log.kafkaStart) {
    // The oldest records are in the bucket, so it is the archiver that raises the start.
    evictable = later(evictable, earlier(retainedFrom(log, localRetention(settings), nowMs), tier.endOffset));
  } else if (settings['cleanup.policy'].includes('delete')) {
    const retained = retainedFrom(log, totalRetention(settings), nowMs);
    if (retained > log.localStart) {
      // If the proposal is lost, the next check repeats it.
      if (replica.serving) void raiseStart(replica, retained);
      // A full disk takes no appends, so the leader's command might never reach it.
      if (shard.store.isFull) evictable = retained;
    }
  }
  return evictBelow(log, evictable);
}

/** A log of commands is needed only by followers, since its snapshot holds all its state. One sealed segment stays. */
export function trimCommands(replica: Replica): Promise<void> {
  return evictFirst(replica.log, segmentsPassed(replica) - 1);
}
