import { int8, int32, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import {
  authorizedOperations,
  errorCode,
  errorMessage,
  flag,
  int32s,
  list,
  strings,
  text,
  throttleTimeMs,
} from '../fields.js';

const assignment = struct({ topicPartitions: list({ topicId: uuid, topicName: string, partitions: int32s }) });

const members = list({
  memberId: string,
  instanceId: string.nullable(),
  rackId: string.nullable(),
  memberEpoch: int32,
  clientId: string,
  clientHost: string,
  subscribedTopicNames: strings,
  subscribedTopicRegex: string.nullable(),
  assignment,
  targetAssignment: assignment,
  memberType: int8.or(-1).since(1),
});

export const ConsumerGroupDescribe = api({
  name: 'ConsumerGroupDescribe',
  key: 69,
  versions: [0, 1],
  flexibleSince: 0,
  request: struct({ groupIds: strings, includeAuthorizedOperations: flag }),
  response: struct({
    throttleTimeMs,
    groups: list({
      errorCode,
      errorMessage,
      groupId: string,
      groupState: text,
      groupEpoch: int32.or(0),
      assignmentEpoch: int32.or(0),
      assignorName: text,
      members,
      authorizedOperations,
    }),
  }),
});
