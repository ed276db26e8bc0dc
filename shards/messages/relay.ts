/** Lets one node's console ask any node's gateway, over the peer links, which are already trusted and connected. */
import { call } from '../../ipc/calls/declare.js';
import { array, bytes, type Decoded, float64, int16, int32, string, struct, union } from '../../ipc/codec/schema.js';

/** The counts of a `Histogram` of microseconds. */
const latencies = array(float64);

/** Counts run from the start of the node. Rates come from two samples. */
const sample = struct({
  atMs: float64,
  /** Tells a restart, after which the counts begin again. */
  startedMs: float64,
  residentBytes: float64,
  connections: int32,
  gatewayActiveMs: float64,
  fetchedBytes: float64,
  produceLatencies: latencies,
  freeDiskBytes: float64,
  shards: array(
    struct({ activeMs: float64, records: float64, bytes: float64, flushLatencies: latencies, logBytes: float64 }),
  ),
});
export type NodeSample = Decoded<typeof sample>;

const question = union({
  /** The body of a Kafka request, to be served with the rights of whoever logged in at the asking node. */
  kafka: struct({ key: int16, version: int16, principal: string, host: string, body: bytes }),
  sample: struct({}),
  lag: struct({}),
});
export type Question = Decoded<typeof question>;

const answer = union({
  none: struct({}),
  kafka: struct({ body: bytes }),
  sample,
  lag: struct({ lags: array(struct({ groupId: string, topic: string, records: float64 })) }),
});
export type Answer = Decoded<typeof answer>;

export const NO_ANSWER = { kind: 'none' } as const;

/** From a gateway to its shard 0. */
export const AskNode = call('relay.ask', struct({ node: int32, question }), answer);
/** From there to shard 0 of that node, and on to its gateway. */
export const AskGateway = call('relay.gateway', question, answer);
