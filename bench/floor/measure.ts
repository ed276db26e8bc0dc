import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Client, type TopicMetadata } from '../../ipc/client/client.js';
import { ZERO_UUID } from '../../ipc/codec/schema.js';
import { OperatorError } from '../../ipc/errors.js';
import { LOOPBACK } from '../../src/node/ports.js';
import { Producer } from '../load/producer.js';
import type { Shape } from '../load/shapes.js';
import { measureProducer } from '../load/steps.js';
import type { Measurement } from '../measure.js';
import { Trial, type TrialOptions } from '../scenario.js';
import { produceFigures } from '../scenarios/produce.js';

const TOPIC: TopicMetadata = {
  name: 'floor',
  topicId: ZERO_UUID,
  errorCode: 0,
  isInternal: false,
  partitions: [],
  topicAuthorizedOperations: 0,
};

/** Runs a shape against `server.ts`, with the same load client as a broker gets. */
export async function measureFloor(shape: Shape, options: TrialOptions, parent: string): Promise<Measurement[]> {
  const directory = await mkdtemp(resolve(parent, 'millrace-bench-'));
  const server = fork(new URL('./server.js', import.meta.url), [join(directory, 'floor')]);
  const exited = once(server, 'exit');
  const producer = new Producer(TOPIC, shape, { maxBytes: Infinity });
  try {
    const [port] = await Promise.race([once(server, 'message'), exited.then(() => [])]);
    // The server keeps its file open, so an interrupted bench leaves nothing behind.
    await rm(directory, { recursive: true });
    if (port === undefined) throw new OperatorError('the floor needs direct I/O; give --dir a folder on a real disk');
    const client = new Client({ bootstrap: `${LOOPBACK}:${port}` });
    const partitions = Array.from({ length: shape.partitions }, (_, index) => index);
    await producer.connect([{ partitions, connect: () => client.connect({ host: LOOPBACK, port }) }]);
    producer.saturate();
    const trial = new Trial({ client, pids: [server.pid as number], stop: () => client.close() }, options);
    return produceFigures(await measureProducer(trial, producer), producer);
  } finally {
    producer.close();
    server.kill();
    await exited;
  }
}
