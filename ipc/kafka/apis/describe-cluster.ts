import { int8, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import {
  authorizedOperations,
  errorCode,
  errorMessage,
  flag,
  list,
  maybeInt32,
  text,
  throttleTimeMs,
} from '../fields.js';

const BROKER_ENDPOINT = 1;
const endpointType = int8.or(BROKER_ENDPOINT).since(1);

export const DescribeCluster = api({
  name: 'DescribeCluster',
  key: 60,
  versions: [0, 2],
  flexibleSince: 0,
  request: struct({ includeClusterAuthorizedOperations: flag, endpointType, includeFencedBrokers: flag.since(2) }),
  response: struct({
    throttleTimeMs,
    errorCode,
    errorMessage,
    endpointType,
    clusterId: text,
    controllerId: maybeInt32,
    brokers: list({ brokerId: int32, host: string, port: int32, rack: string.nullable(), isFenced: flag.since(2) }),
    clusterAuthorizedOperations: authorizedOperations,
  }),
});
