import { int8, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, list, strings, throttleTimeMs } from '../fields.js';

export const FindCoordinator = api({
  name: 'FindCoordinator',
  key: 10,
  versions: [0, 6],
  flexibleSince: 3,
  request: struct({ key: string.until(3), keyType: int8.since(1), coordinatorKeys: strings.since(4) }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(1),
    errorCode: errorCode.until(3),
    errorMessage: errorMessage.since(1).until(3),
    nodeId: int32.until(3),
    host: string.until(3),
    port: int32.until(3),
    coordinators: list({ key: string, nodeId: int32, host: string, port: int32, errorCode, errorMessage }).since(4),
  }),
});
