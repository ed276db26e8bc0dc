import { sleep } from '../../ipc/clock.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { MarkOffsets } from '../messages/groups.js';
import { WriteMarker } from '../messages/partitions.js';
import type { Shard } from '../runtime/shard.js';
import { Phase, type Transaction } from './state.js';

const FIRST_RETRY_MS = 10;
const LAST_RETRY_MS = 500;

/** Writes a decided transaction's marker to each of its partitions. False if `isWanted` turned false first. */
export async function writeMarkers(
  shard: Shard,
  { groups, marker, phase, serial }: Transaction,
  isWanted: () => boolean,
): Promise<boolean> {
  if (marker === null) return true;
  const writeTo = async (group: number): Promise<boolean> => {
    const request = { group, ...marker, serial, commit: phase === Phase.prepareCommit };
    for (let delayMs = FIRST_RETRY_MS; isWanted(); delayMs = Math.min(2 * delayMs, LAST_RETRY_MS)) {
      if (shard.view.isDeleted(group)) return true;
      const topic = shard.view.partition(group)?.topic;
      const reply =
        topic &&
        (await (topic.internal
          ? shard.askLeader(group, MarkOffsets, request)
          : shard.askLeader(group, WriteMarker, request)));
      if (reply?.errorCode === ErrorCode.none) return true;
      await sleep(shard.clock, delayMs);
    }
    return false;
  };
  return (await Promise.all(groups.map(writeTo))).every(Boolean);
}
