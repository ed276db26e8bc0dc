import type { Handler } from '../handler.js';
import { addOffsetsToTxn } from './add-offsets-to-txn.js';
import { addPartitionsToTxn } from './add-partitions-to-txn.js';
import { describeTransactions } from './describe-transactions.js';
import { endTxn } from './end-txn.js';
import { initProducerId } from './init-producer-id.js';
import { listTransactions } from './list-transactions.js';

export const transactionHandlers: readonly Handler[] = [
  initProducerId,
  addPartitionsToTxn,
  addOffsetsToTxn,
  endTxn,
  describeTransactions,
  listTransactions,
];
