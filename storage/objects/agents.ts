/** HTTP agents for the S3 SDK whose sockets all read into one buffer. */
import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';

/** Larger reads leave the processor's cache. */
const READ_BYTES = 1024 * 1024;
/** As in the agents that the SDK makes for itself, but that the many pieces of an upload share each write. */
const OPTIONS = { keepAlive: true, maxSockets: 50, highWaterMark: 1024 * 1024 };

/** Node documents this method, but its types lack it. */
interface Connecting {
  createConnection(options: object): Socket;
}

/**
 * A socket would allocate a buffer for each read, which is garbage at once: Node's HTTP parser copies all that it keeps
 * before the `data` event returns.
 */
function readingInto<Agent extends http.Agent>(buffer: Buffer, agent: Agent): Agent {
  const connecting = agent as unknown as Connecting;
  const connect = connecting.createConnection.bind(agent);
  connecting.createConnection = (options) => {
    const callback = (bytes: number): void => void socket.emit('data', buffer.subarray(0, bytes));
    const socket = connect({ ...options, onread: { buffer, callback } });
    return socket;
  };
  return agent;
}

export function createAgents(): { httpAgent: http.Agent; httpsAgent: https.Agent } {
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  return {
    httpAgent: readingInto(buffer, new http.Agent(OPTIONS)),
    httpsAgent: readingInto(buffer, new https.Agent(OPTIONS)),
  };
}
