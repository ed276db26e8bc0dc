import { parseBootstrap } from '#ipc/client/bootstrap.js';
import { Client } from '#ipc/client/client.js';
import { Connection } from '#ipc/client/connection.js';
import { produce, readPartition } from '#ipc/client/records.js';
import { buildBatch } from '#ipc/records/build.js';

export { check, firstError } from '#ipc/client/errors.js';
export { fetchPartitions, fetchRequest, produce, produceRequest, readPartition } from '#ipc/client/records.js';
export { loginAs } from '#ipc/client/sasl.js';
export { createTopic, deleteTopic, EARLIEST, LATEST, listOffsets } from '#ipc/client/topics.js';

/** A client that routes and retries, closed when test `t` ends. */
export function clientOf(t, bootstrap, options = {}) {
  const client = new Client({ bootstrap, retryMs: 60_000, ...options });
  t.teardown(() => client.close());
  return client;
}

/** One socket, with no retries, closed when test `t` ends: `connection.call(Api, request, version?)`. */
export async function connectionTo(t, bootstrap, options = {}) {
  const connection = await Connection.open(parseBootstrap(bootstrap)[0], options);
  t.teardown(() => connection.close());
  return connection;
}

/** Writes strings as one batch, and returns its first offset. */
export function produceValues(client, topic, partition, values) {
  const records = values.map((value) => ({ value }));
  return produce(client, topic, partition, buildBatch({ records, timestamp: Date.now() }));
}

/** A partition's values, as strings. */
export async function readValues(client, topic, partition, options) {
  return (await readPartition(client, topic, partition, options)).map(({ value }) => value?.toString() ?? null);
}
