import { adminHandlers } from './admin/index.js';
import { dataHandlers } from './data/index.js';
import { groupVersion } from './groups/consumer-group-heartbeat.js';
import { groupHandlers } from './groups/index.js';
import type { Feature, Handler } from './handler.js';
import { lifecycleHandlers } from './lifecycle/index.js';
import { securityHandlers } from './security/index.js';
import { transactionVersion } from './transactions/end-txn.js';
import { transactionHandlers } from './transactions/index.js';

/** Everything that ApiVersions advertises, besides itself. */
export const handlers: readonly Handler[] = [
  ...dataHandlers,
  ...adminHandlers,
  ...groupHandlers,
  ...transactionHandlers,
  ...lifecycleHandlers,
  ...securityHandlers,
];

export const features: readonly Feature[] = [groupVersion, transactionVersion];
