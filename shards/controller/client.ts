/** How any shard asks the controller for something. */
import { sleep } from '../../ipc/clock.js';
import { NO_NODE } from '../../ipc/cluster/changes.js';
import { failure, type Operation, type Result, type Submission, type Verdict } from '../../ipc/cluster/operation.js';
import { ProducerIds } from '../../ipc/cluster/producer-ids.js';
import { untilView } from '../../ipc/cluster/wait.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import { ReserveProducerIds } from '../messages/controller.js';
import type { Shard } from '../runtime/shard.js';
import { OUTCOME_UNKNOWN } from './decider.js';

const RETRY_MS = 25;
const RESERVE_TIMEOUT_MS = 5000;
const UNREACHED = failure(ErrorCode.requestTimedOut, "A majority of the controller's voters could not be reached.");

/** The controller's leader, if this shard has a link to it. */
export function reachableController(shard: Shard): number {
  const local = shard.replica(CONTROLLER_GROUP)?.leader ?? NO_NODE;
  const leader = local === NO_NODE ? shard.view.leaderOf(CONTROLLER_GROUP) : local;
  return leader !== NO_NODE && shard.peers.linkTo(leader, CONTROLLER_GROUP) !== null ? leader : NO_NODE;
}

/** Sends items to the controller's leader, and again through its elections wherever that is safe, until time is up. */
export async function submit<Item extends AnyType, Value extends AnyType>(
  shard: Shard,
  { call, repeatable }: Operation<Item, Value>,
  submission: Submission<Encodable<Item>>,
): Promise<Verdict<Decoded<Value>>> {
  const { clock, view } = shard;
  const deadlineMs = clock.monotonic() + submission.timeoutMs;
  const results: Result<Decoded<Value>>[] = submission.items.map(() => UNREACHED);
  const canRepeat = repeatable || submission.validateOnly;
  let open = submission.items.map((item, index) => ({ item, index }));
  let position = 0;

  for (let leftMs = submission.timeoutMs; open.length > 0 && leftMs > 0; leftMs = deadlineMs - clock.monotonic()) {
    if (shard.isStopping) break;
    if (reachableController(shard) === NO_NODE) {
      await untilView(view, clock, RETRY_MS, () => reachableController(shard) !== NO_NODE);
      continue;
    }
    const verdict = await shard.askLeader(
      CONTROLLER_GROUP,
      call,
      { ...submission, items: open.map(({ item }) => item) },
      leftMs,
    );
    position = Math.max(position, verdict?.position ?? 0);
    open = open.filter(({ index }, order) => {
      const result = verdict?.results[order] ?? OUTCOME_UNKNOWN;
      if (result.errorCode === ErrorCode.notController) return true;
      results[index] = result;
      return canRepeat && result.errorCode === ErrorCode.requestTimedOut;
    });
    if (open.length > 0) await sleep(clock, RETRY_MS);
  }
  return { position, results };
}

/** `submit` for one item. */
export async function submitOne<Item extends AnyType, Value extends AnyType>(
  shard: Shard,
  operation: Operation<Item, Value>,
  item: Encodable<Item>,
  timeoutMs: number,
): Promise<Result<Decoded<Value>>> {
  const { results } = await submit(shard, operation, { items: [item], validateOnly: false, timeoutMs });
  return results[0] ?? UNREACHED;
}

/** A source of producer ids for one shard. Make one and keep it. */
export function producerIdsOf(shard: Shard): ProducerIds {
  return new ProducerIds(async () => (await submitOne(shard, ReserveProducerIds, {}, RESERVE_TIMEOUT_MS)).value);
}
