import { parseAddress } from '../address.js';
import { OperatorError } from '../errors.js';
import type { Address } from '../links/network.js';

const DEFAULT_PORT = 9092;

/** Reads addresses with commas between them. As in the Java client, a listener's name before one is ignored. */
export function parseBootstrap(list: string): Address[] {
  return list.split(',').map((item) => {
    const address = parseAddress(item.trim().replace(/^\w+:\/\//, ''), DEFAULT_PORT);
    if (address !== undefined) return address;
    throw new OperatorError(`"${item}" is not a broker's address; write HOST:PORT, such as 127.0.0.1:9092`);
  });
}
