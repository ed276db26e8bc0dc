import { int8, int32, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import {
  errorCode,
  errorMessage,
  flag,
  int32s,
  list,
  maybeInt16,
  maybeInt32,
  throttleTimeMs,
  timeoutMs,
} from '../fields.js';

const configs = list({
  name: string,
  value: string.nullable(),
  readOnly: flag,
  configSource: int8.or(-1),
  isSensitive: flag,
});

export const CreateTopics = api({
  name: 'CreateTopics',
  key: 19,
  versions: [0, 7],
  flexibleSince: 5,
  request: struct({
    topics: list({
      name: string,
      numPartitions: maybeInt32,
      replicationFactor: maybeInt16,
      assignments: list({ partitionIndex: int32, brokerIds: int32s }),
      configs: list({ name: string, value: string.nullable() }),
    }),
    timeoutMs,
    validateOnly: flag.since(1),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(2),
    topics: list({
      name: string,
      topicId: uuid.since(7),
      errorCode,
      errorMessage: errorMessage.since(1),
      topicConfigErrorCode: errorCode.since(5).tag(0),
      numPartitions: maybeInt32.since(5),
      replicationFactor: maybeInt16.since(5),
      configs: configs.nullable().or([]).since(5),
    }),
  }),
});
