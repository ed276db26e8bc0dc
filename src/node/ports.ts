import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Below the ports that systems give to outgoing connections, which could take one while its node is stopped. */
const FIRST_PORT = 10_000;
const LAST_PORT = 32_000;
const ATTEMPTS = 100;

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

/** The first of `length` free ports in a row. Founders must know each other's RPC ports before any of them listens. */
export async function freePorts(length: number): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const first = randomInt(FIRST_PORT, LAST_PORT - length);
    if ((await Promise.all(Array.from({ length }, (_, at) => isFree(first + at)))).every(Boolean)) return first;
  }
  throw new Error(`Found no ${length} free ports in a row between ${FIRST_PORT} and ${LAST_PORT}.`);
}
