/** How the gateway asks the controller for something. Kafka's handlers and the admin port both come through here. */
import { NO_NODE } from '../../../ipc/cluster/changes.js';
import { failure, type Operation, Refusal, type Result, type Verdict } from '../../../ipc/cluster/operation.js';
import { untilEach } from '../../../ipc/cluster/wait.js';
import type { AnyType, Decoded, Encodable } from '../../../ipc/codec/schema.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '../../../ipc/placement.js';
import { CatchUp } from '../../../shards/messages/controller.js';
import type { Broker } from '../broker.js';

const DEFAULT_TIMEOUT_MS = 15_000;
const LONGEST_TIMEOUT_MS = 120_000;
/** Reads and elections are given this long. After that, what is known is reported. */
const CATCH_UP_MS = 500;
const ELECTION_MS = 5000;

export interface OperateOptions {
  /** Zero or less stands for the default. */
  readonly timeoutMs?: number;
  readonly validateOnly?: boolean;
}

export function boundedTimeoutMs(timeoutMs = 0): number {
  return timeoutMs > 0 ? Math.min(timeoutMs, LONGEST_TIMEOUT_MS) : DEFAULT_TIMEOUT_MS;
}

/**
 * Carries out one item for each entry, and pairs each entry with its result. An entry for which `toItem` returns a
 * Refusal gets that as its result. When this resolves, the local view shows every change that succeeded.
 */
export async function operate<Entry, Item extends AnyType, Value extends AnyType>(
  { shards }: Broker,
  { call }: Operation<Item, Value>,
  entries: readonly Entry[],
  toItem: (entry: Entry) => Encodable<Item> | Refusal,
  { timeoutMs, validateOnly = false }: OperateOptions = {},
): Promise<[Entry, Result<Decoded<Value>>][]> {
  const candidates = entries.map(toItem);
  const items = candidates.filter((candidate): candidate is Encodable<Item> => !(candidate instanceof Refusal));
  const submission = { items, validateOnly, timeoutMs: boundedTimeoutMs(timeoutMs) };
  const verdict = await new Promise<Verdict<Decoded<Value>> | null>((resolve) =>
    shards.of(CONTROLLER_GROUP).request(call, submission, resolve),
  );
  let next = 0;
  return entries.map((entry, index) => {
    const candidate = candidates[index];
    if (candidate instanceof Refusal) return [entry, failure(candidate.errorCode, candidate.errorMessage)];
    return [entry, verdict?.results[next++] ?? STOPPING];
  });
}

const STOPPING = failure(ErrorCode.requestTimedOut, 'The node is stopping.');

/** `operate` for one item. */
export async function operateOne<Item extends AnyType, Value extends AnyType>(
  broker: Broker,
  operation: Operation<Item, Value>,
  item: Encodable<Item>,
  options?: OperateOptions,
): Promise<Result<Decoded<Value>>> {
  const [pair] = await operate(broker, operation, [item], () => item, options);
  return pair?.[1] ?? STOPPING;
}

/** Brings the local view level with what other nodes have acknowledged, if the controller can be reached. */
export async function catchUp(broker: Broker): Promise<void> {
  const { view } = broker;
  if (view.nodes.size === 1 || view.leaderOf(CONTROLLER_GROUP) === NO_NODE) return;
  await operateOne(broker, CatchUp, {}, { timeoutMs: CATCH_UP_MS });
}

/** Waits briefly for the first election of the named topics' new partitions, unless a majority of their nodes is down. */
export async function awaitFirstLeaders(
  { view, clock }: Broker,
  names: Iterable<string>,
  timeoutMs = ELECTION_MS,
): Promise<void> {
  const groups: number[] = [];
  for (const name of names) {
    for (const partition of view.topic(name)?.partitions ?? []) {
      if (view.leadership(partition.group) === undefined && view.hasLiveMajority(partition))
        groups.push(partition.group);
    }
  }
  const isSettled = (group: number): boolean => view.leaderOf(group) !== NO_NODE || view.isDeleted(group);
  await untilEach(view, clock, Math.min(timeoutMs, ELECTION_MS), groups, isSettled);
}

/** One entry for each key, marked if the key came more than once. */
export function distinct<Entry>(
  entries: readonly Entry[],
  keyOf: (entry: Entry) => string,
): (Entry & { isRepeated: boolean })[] {
  const byKey = new Map<string, Entry & { isRepeated: boolean }>();
  for (const entry of entries) byKey.set(keyOf(entry), { ...entry, isRepeated: byKey.has(keyOf(entry)) });
  return [...byKey.values()];
}

export const NAMED_TWICE = new Refusal(ErrorCode.invalidRequest, 'The request names this more than once.');
export const TOPIC_FORBIDDEN = new Refusal(ErrorCode.topicAuthorizationFailed, 'Authorization failed.');
export const CLUSTER_FORBIDDEN = new Refusal(ErrorCode.clusterAuthorizationFailed, 'Cluster authorization failed.');
