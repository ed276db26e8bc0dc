import { fork } from 'node:child_process';
import { once } from 'node:events';
import { LOOPBACK } from '../../src/node/ports.js';

/** A running `server.ts`, which ends when this process does. */
export interface DiscardingStore {
  readonly url: string;
  readonly pid: number;
  /** What leads a broker's SDK to it, whatever the bench's own variables say. */
  readonly environment: Readonly<Record<string, string>>;
}

export async function startDiscardingStore(): Promise<DiscardingStore> {
  const server = fork(new URL('./server.js', import.meta.url));
  const [port] = await once(server, 'message');
  server.unref();
  server.channel?.unref();
  return {
    url: 's3://discarding',
    pid: server.pid as number,
    environment: {
      AWS_ENDPOINT_URL_S3: `http://${LOOPBACK}:${port}`,
      AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'false',
      AWS_PROFILE: '',
      AWS_ACCESS_KEY_ID: 'bench',
      AWS_SECRET_ACCESS_KEY: 'unchecked',
      AWS_SESSION_TOKEN: '',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
  };
}
