/** What a node says when a console asks, be it the node's own or another's. */
import { AssertionError } from 'node:assert';
import { Reader } from '../../ipc/codec/reader.js';
import { Writer } from '../../ipc/codec/writer.js';
import { type Answer, NO_ANSWER, type NodeSample, type Question } from '../../shards/messages/relay.js';
import type { ServingNode } from '../admin/route.js';
import type { NodeStatistics } from '../admin/statistics/gather.js';
import type { Broker } from '../kafka/broker.js';
import { handlers } from '../kafka/index.js';

function sampleOf({ atMs, residentBytes, gateway, shards }: NodeStatistics): NodeSample {
  const [produce, fetch] = ['Produce', 'Fetch'].map((name) => gateway.apis.find(({ api }) => api === name));
  return {
    atMs,
    residentBytes,
    startedMs: performance.timeOrigin,
    connections: gateway.connections,
    gatewayActiveMs: gateway.loop.activeMs,
    fetchedBytes: fetch?.replyBytes ?? 0,
    produceLatencies: [...(produce?.microseconds.counts ?? [])],
    freeDiskBytes: shards[0]?.disk.freeBytes ?? 0,
    shards: shards.map(({ loop, writtenRecords, writtenBytes, flushMicroseconds, logBytes }) => ({
      activeMs: loop.activeMs,
      records: writtenRecords,
      bytes: writtenBytes,
      flushLatencies: [...flushMicroseconds.counts],
      logBytes,
    })),
  };
}

/** Runs the very handler that a client's request would, and so the same checks of the caller's rights. */
function serveKafka(
  broker: Broker,
  { key, version, principal, host, body }: Extract<Question, { kind: 'kafka' }>,
): Promise<Answer> {
  const handler = handlers.find(
    ({ api }) => api.key === key && api.versions[0] <= version && version <= api.versions[1],
  );
  if (handler === undefined) return Promise.resolve(NO_ANSWER);
  const session = broker.security.sessionOf(principal, host);
  return new Promise<Answer>((resolve, fail) => {
    const reply = (response: unknown, release?: () => void): void => {
      const writer = new Writer();
      handler.api.responseCodec(version).write(writer, response);
      resolve({ kind: 'kafka', body: writer.toBuffer() });
      release?.();
    };
    const end = (): void => resolve(NO_ANSWER);
    const caller = { session, access: session.access, clientId: 'console', clientHost: host };
    const responder = {
      reply,
      fail,
      skipReply: end,
      disconnect: end,
      abandoned: false,
      onImpatience: () => {},
      leaveBudget: null,
    };
    handler.run(handler.api.requestCodec(version).read(new Reader(body)), {
      ...broker,
      broker,
      version,
      ...caller,
      ...responder,
    });
  }).catch((error) => {
    // As on the Kafka port, only a broken invariant stops the node.
    if (error instanceof AssertionError) throw error;
    broker.logger.error({ err: error, api: handler.api.name, version }, 'A request of the console failed');
    return NO_ANSWER;
  });
}

export async function answer({ broker, statistics }: ServingNode, question: Question): Promise<Answer> {
  switch (question.kind) {
    case 'kafka':
      return serveKafka(broker, question);
    case 'sample':
      return { kind: 'sample', ...sampleOf(await statistics.gather()) };
    case 'lag':
      return { kind: 'lag', lags: await statistics.consumerLag() };
  }
}
