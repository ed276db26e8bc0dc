import type { Decoded } from '../../ipc/codec/schema.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { buildMarker, NO_OFFSET } from '../../storage/records/marker.js';
import type { Waiter } from '../machines/machine.js';
import { type markerRequest, WriteMarker } from '../messages/partitions.js';
import type { Shard } from '../runtime/shard.js';
import type { Partition } from './partition.js';
import type { Partitions } from './partitions.js';

export function serveMarkers(shard: Shard, partitions: Partitions): void {
  shard.peerHandlers.onRequest(WriteMarker, (marker, from, sequence) => {
    const answer = (errorCode: number): void => from.reply(WriteMarker, sequence, { errorCode });
    const partition = partitions.get(marker.group);
    if (partition === undefined || !partition.replica.serving) answer(ErrorCode.notLeaderOrFollower);
    else
      write(partition, marker, { settle: (applied) => answer(applied ? ErrorCode.none : ErrorCode.requestTimedOut) });
  });
}

function write(partition: Partition, marker: Decoded<typeof markerRequest>, waiter: Waiter): void {
  const { replica, producers, shard } = partition;
  const { producerId, producerEpoch, coordinatorEpoch } = marker;
  const known = producers.get(producerId);
  const isRepeat =
    known !== undefined &&
    (producerEpoch < known.epoch + Number(marker.raisesEpoch) || coordinatorEpoch < known.coordinatorEpoch);
  // What superseded this marker came after its first copy. Writing it again could end the producer's next transaction.
  if (isRepeat) {
    replica.whenSettled(waiter);
    return;
  }
  const verification = partition.verifications.get(producerId);
  if (verification !== undefined) verification.isOutdated = true;
  const firstOffset = known?.transactionStart ?? NO_OFFSET;
  const lastStableOffset = marker.commit ? NO_OFFSET : producers.stableAfterMarker(producerId, replica.log.kafkaEnd);
  const records = buildMarker({ ...marker, firstOffset, lastStableOffset }, shard.clock.now());
  producers.onAppended(known, records, replica.appendBatch(records, waiter));
}
