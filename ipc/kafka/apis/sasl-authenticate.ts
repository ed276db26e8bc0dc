import { EMPTY } from '../../codec/bytes.js';
import { bytes, int64, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage } from '../fields.js';

export const SaslAuthenticate = api({
  name: 'SaslAuthenticate',
  key: 36,
  versions: [0, 2],
  flexibleSince: 2,
  request: struct({ authBytes: bytes }),
  response: struct({ errorCode, errorMessage, authBytes: bytes.or(EMPTY), sessionLifetimeMs: int64.since(1) }),
});
