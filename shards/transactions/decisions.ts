/** What each request does to a transaction. These functions only decide: the coordinator replicates and answers. */
import type { Decoded } from '../../ipc/codec/schema.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { endRequest, initRequest, joinRequest } from '../messages/transactions.js';
import { NO_SERIAL, nextSerial } from './serial.js';
import { type Command, isPreparing, Phase, type Transaction } from './state.js';

/** The highest epoch that a producer is given. One more is kept for the marker that fences it. */
const MAX_EPOCH = 0x7ffe;

export interface Answer {
  readonly errorCode?: number;
  readonly producerId?: number;
  readonly producerEpoch?: number;
  readonly serial?: number;
}

/** With no `answer`, the request is decided again once the command is applied and its markers are written. */
export interface Step {
  readonly command?: Command;
  readonly answer?: Answer;
}

/** Decide again, with a `freshId`. */
export const NEEDS_ID = 'needs id';
export type Decision = Step | typeof NEEDS_ID;

export interface Circumstances {
  readonly nowMs: number;
  /** An unused producer id, or null. */
  readonly freshId: number | null;
}

interface Identity {
  readonly producerId: number;
  readonly producerEpoch: number;
}

const AWAIT_MARKERS: Step = {};

function refusal(errorCode: number): Step {
  return { answer: { errorCode } };
}

function identityOf({ producerId, producerEpoch }: Identity): Identity {
  return { producerId, producerEpoch };
}

function isSame(a: Identity | null, b: Identity): boolean {
  return a?.producerId === b.producerId && a.producerEpoch === b.producerEpoch;
}

function put(transaction: Transaction): Command {
  return { kind: 'put', transaction };
}

function granting(transaction: Transaction): Step {
  return { command: put(transaction), answer: identityOf(transaction) };
}

/** The next epoch, or a new id when the epochs are used up. Null if that needs a `freshId`. */
function successorOf({ producerId, producerEpoch }: Identity, { freshId }: Circumstances): Identity | null {
  if (producerEpoch < MAX_EPOCH) return { producerId, producerEpoch: producerEpoch + 1 };
  return freshId === null ? null : { producerId: freshId, producerEpoch: 0 };
}

function mismatch(current: Transaction | undefined, sender: Identity): Step {
  const isKnown = sender.producerId === current?.producerId || sender.producerId === current?.previous?.producerId;
  return refusal(isKnown ? ErrorCode.producerFenced : ErrorCode.invalidProducerIdMapping);
}

/** Decides the transaction. With a `successor`, the markers carry a higher epoch, which shuts out late writes. */
function prepared(current: Transaction, commit: boolean, successor: Identity | null, nowMs: number): Transaction {
  const marker = { producerId: current.producerId, producerEpoch: current.producerEpoch + Number(successor !== null) };
  const phase = commit ? Phase.prepareCommit : Phase.prepareAbort;
  return { ...current, ...successor, phase, marker, updatedAtMs: nowMs };
}

export function completed(current: Transaction, nowMs: number): Command {
  const phase = current.phase === Phase.prepareCommit ? Phase.completeCommit : Phase.completeAbort;
  return put({ ...current, phase, groups: [], marker: null, updatedAtMs: nowMs });
}

export function init(
  current: Transaction | undefined,
  request: Decoded<typeof initRequest>,
  now: Circumstances,
): Decision {
  const { transactionalId, timeoutMs } = request;
  const blank = { phase: Phase.empty, timeoutMs, startedAtMs: -1, updatedAtMs: now.nowMs, groups: [], marker: null };
  if (current === undefined) {
    if (now.freshId === null) return NEEDS_ID;
    const first = { producerId: now.freshId, producerEpoch: 0 };
    return granting({ transactionalId, ...first, previous: null, serial: NO_SERIAL, ...blank });
  }
  const isResuming = request.producerId >= 0;
  const isRetry = isResuming && isSame(current.previous, request);
  if (isResuming && !isRetry && !isSame(current, request)) return refusal(ErrorCode.producerFenced);
  if (isPreparing(current)) return AWAIT_MARKERS;
  if (isRetry) return granting({ ...current, ...blank });

  const successor = successorOf(current, now);
  if (successor === null) return NEEDS_ID;
  const previous = isResuming ? { ...identityOf(current), timedOut: false } : null;
  if (current.phase === Phase.ongoing)
    return { command: put({ ...prepared(current, false, successor, now.nowMs), previous }) };
  return granting({ ...current, ...successor, previous, ...blank });
}

export function join(
  current: Transaction | undefined,
  request: Decoded<typeof joinRequest>,
  now: Circumstances,
): Decision {
  if (current === undefined || !isSame(current, request)) return mismatch(current, request);
  const present = new Set(current.phase === Phase.ongoing ? current.groups : []);
  const groups = [...new Set(request.groups)].filter((group) => !present.has(group));
  const answer = { serial: current.phase === Phase.ongoing ? current.serial : nextSerial(current.serial) };
  if (groups.length === 0) return { answer };
  if (!request.add) return refusal(ErrorCode.invalidTxnState);
  if (isPreparing(current)) return AWAIT_MARKERS;
  if (current.phase === Phase.ongoing) {
    return { command: { kind: 'extend', transactionalId: current.transactionalId, groups }, answer };
  }
  const begun = { phase: Phase.ongoing, previous: null, groups, startedAtMs: now.nowMs, updatedAtMs: now.nowMs };
  return { command: put({ ...current, ...begun, ...answer }), answer };
}

export function end(
  current: Transaction | undefined,
  request: Decoded<typeof endRequest>,
  now: Circumstances,
): Decision {
  if (current === undefined) return mismatch(current, request);
  const { commit, raisesEpoch } = request;
  const { phase, previous } = current;
  const agrees = commit
    ? phase === Phase.prepareCommit || phase === Phase.completeCommit
    : phase === Phase.prepareAbort || phase === Phase.completeAbort;
  const repeated = agrees ? { answer: identityOf(current) } : refusal(ErrorCode.invalidTxnState);

  if (!isSame(current, request)) {
    const isRetry =
      raisesEpoch && isSame(previous, request) && phase !== Phase.empty && !(previous?.timedOut && commit);
    return isRetry ? repeated : mismatch(current, request);
  }
  if (!raisesEpoch) {
    return phase === Phase.ongoing ? granting(prepared(current, commit, null, now.nowMs)) : repeated;
  }
  if (isPreparing(current)) return AWAIT_MARKERS;
  if (commit && phase !== Phase.ongoing) return refusal(ErrorCode.invalidTxnState);
  // A KIP-890 client may abort without knowing whether any of its writes began a transaction.
  const successor = successorOf(current, now);
  if (successor === null) return NEEDS_ID;
  return granting({
    ...prepared(current, commit, successor, now.nowMs),
    previous: { ...identityOf(current), timedOut: false },
  });
}

/** Aborts a transaction that has outlived its timeout, and forgets an id that has been idle for `expiryMs`. */
export function expire(current: Transaction | undefined, expiryMs: number, now: Circumstances): Decision {
  if (current === undefined || !isOverdue(current, expiryMs, now.nowMs)) return { answer: {} };
  if (current.phase !== Phase.ongoing) {
    return { command: { kind: 'remove', transactionalId: current.transactionalId }, answer: {} };
  }
  const successor = successorOf(current, now);
  if (successor === null) return NEEDS_ID;
  return granting({
    ...prepared(current, false, successor, now.nowMs),
    previous: { ...identityOf(current), timedOut: true },
  });
}

export function isOverdue(current: Transaction, expiryMs: number, nowMs: number): boolean {
  if (current.phase === Phase.ongoing) return nowMs > current.startedAtMs + current.timeoutMs;
  return !isPreparing(current) && nowMs > current.updatedAtMs + expiryMs;
}
