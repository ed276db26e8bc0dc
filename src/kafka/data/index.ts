import type { Handler } from '../handler.js';
import { describeProducers } from './describe-producers.js';
import { fetch } from './fetch.js';
import { listOffsets } from './list-offsets.js';
import { offsetForLeaderEpoch } from './offset-for-leader-epoch.js';
import { produce } from './produce.js';

export const dataHandlers: readonly Handler[] = [produce, fetch, listOffsets, offsetForLeaderEpoch, describeProducers];
