import { string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, strings } from '../fields.js';

export const SaslHandshake = api({
  name: 'SaslHandshake',
  key: 17,
  versions: [0, 1],
  flexibleSince: Infinity,
  request: struct({ mechanism: string }),
  response: struct({ errorCode, mechanisms: strings }),
});
