import type { Decoded } from '../../ipc/codec/schema.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { buildMarker, NO_OFFSET } from '../../storage/records/marker.js';
import type { Waiter } from '../machines/machine.js';
import { type markerRequest, WriteMarker } from '../messages/partitions.js';
import type { Shard } from '../runtime/shard.js';
import { hasEnded } from '../transactions/serial.js';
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
  const { producerId, producerEpoch, serial } = marker;
  const known = producers.get(producerId);
  // Writing a marker again could end the producer's next transaction.
  if (known !== undefined && (producerEpoch < known.epoch || hasEnded(serial, known.serial))) {
    replica.whenSettled(waiter);
    return;
  }
  const firstOffset = known?.transactionStart ?? NO_OFFSET;
  const lastStableOffset = marker.commit ? NO_OFFSET : producers.stableAfterMarker(producerId, replica.log.kafkaEnd);
  const records = buildMarker(
    { ...marker, coordinatorEpoch: serial, firstOffset, lastStableOffset },
    shard.clock.now(),
  );
  producers.onAppended(known, records, replica.appendBatch(records, waiter));
}
