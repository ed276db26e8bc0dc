import { TRANSACTIONS_TOPIC } from '../../ipc/cluster/internal-topics.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { JoinTransaction } from '../messages/transactions.js';
import type { Shard } from '../runtime/shard.js';
import { NO_SERIAL } from './serial.js';

export interface Participant {
  readonly transactionalId: string;
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly group: number;
  /** Adds the partition if it is missing, as KIP-890 clients expect. */
  readonly add: boolean;
}

export interface Verdict {
  readonly errorCode: number;
  /** Of the open transaction. It may have ended by the time that the verdict arrives. */
  readonly serial: number;
}

/** Asks the coordinator whether a partition belongs to the producer's open transaction. */
export async function verifyInTransaction(shard: Shard, { group, ...participant }: Participant): Promise<Verdict> {
  const home = shard.view.partitionFor(TRANSACTIONS_TOPIC, participant.transactionalId);
  // This node's view may be behind that of the node which gave the producer its id.
  if (home === undefined) return { errorCode: ErrorCode.coordinatorNotAvailable, serial: NO_SERIAL };
  const request = { ...participant, home: home.group, groups: [group] };
  const verdict = await shard.askLeader(home.group, JoinTransaction, request);
  return verdict ?? { errorCode: ErrorCode.coordinatorNotAvailable, serial: NO_SERIAL };
}
