import { TRANSACTIONS_TOPIC } from '../../ipc/cluster/internal-topics.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { JoinTransaction } from '../messages/transactions.js';
import type { Shard } from '../runtime/shard.js';

export interface Participant {
  readonly transactionalId: string;
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly group: number;
  /** Adds the partition if it is missing, as KIP-890 clients expect. */
  readonly add: boolean;
}

/** Asks the coordinator whether a partition belongs to the producer's open transaction. Returns an error code. */
export async function verifyInTransaction(shard: Shard, { group, ...participant }: Participant): Promise<number> {
  const home = shard.view.partitionFor(TRANSACTIONS_TOPIC, participant.transactionalId);
  if (home === undefined) return ErrorCode.invalidProducerIdMapping;
  const request = { ...participant, home: home.group, groups: [group] };
  return (await shard.askLeader(home.group, JoinTransaction, request))?.errorCode ?? ErrorCode.coordinatorNotAvailable;
}
