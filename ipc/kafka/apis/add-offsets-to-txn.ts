import { string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, producerIdentity, throttleTimeMs } from '../fields.js';

export const AddOffsetsToTxn = api({
  name: 'AddOffsetsToTxn',
  key: 25,
  versions: [0, 4],
  flexibleSince: 3,
  request: struct({ ...producerIdentity, groupId: string }),
  response: struct({ throttleTimeMs, errorCode }),
});
