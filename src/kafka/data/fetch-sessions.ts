/** Incremental fetch sessions: the partitions that a consumer follows, and what it was last told of each. */
import type { RequestOf } from '../../../ipc/kafka/api.js';
import type { Fetch } from '../../../ipc/kafka/apis/fetch.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { perBroker } from '../broker.js';
import type { Context } from '../handler.js';
import { type Parked, type Parking, parkingOf } from './parking.js';

type Request = RequestOf<typeof Fetch>;

const NO_SESSION = 0;
const OPEN_EPOCH = 0;
const CLOSE_EPOCH = -1;
const MAX_ID = 0x7fffffff;
/** A full cache gives up a session only after it has been unused for this long. */
const EVICTABLE_MS = 120_000;
/** In all the sessions of a node. Past it, consumers are served without a session. */
const MAX_SESSION_PARTITIONS = 500_000;
/** How many more partitions than the cluster has a session may hold. Each earns an error in every response. */
const SPARE_PARTITIONS = 1000;
export const FIRST_TOPIC_ID_VERSION = 13;

export class Followed implements Parked {
  fetchOffset = 0;
  partitionMaxBytes = 0;
  currentLeaderEpoch = -1;
  /** Set for each fetch, from the view. */
  group = -1;
  highWatermark = -1;
  lastStableOffset = -1;
  logStartOffset = -1;

  constructor(
    readonly session: FetchSession,
    readonly topic: string,
    readonly topicId: string,
    readonly partition: number,
  ) {}

  onStirred(): void {
    this.session.active.add(this);
    this.session.onStirred?.();
  }
}

export class FetchSession {
  readonly partitions = new Map<string, Followed>();
  /** Those that are not parked, in the order in which they are served. */
  readonly active = new Set<Followed>();
  /** Set while a fetch waits. */
  onStirred: (() => void) | null = null;
  id = NO_SESSION;
  nextEpoch = 1;
  usedAtMs = 0;
  /** Whether the response leaves out the partitions that have no news. */
  isIncremental = false;

  constructor(
    readonly principal: string,
    readonly usesIds: boolean,
    private readonly parking: Parking,
  ) {}

  update({ topics, forgottenTopicsData }: Request): void {
    for (const { topic, topicId, partitions } of topics) {
      for (const { partition, fetchOffset, partitionMaxBytes, currentLeaderEpoch } of partitions) {
        const key = `${partition} ${this.usesIds ? topicId : topic}`;
        const followed = this.partitions.get(key) ?? new Followed(this, topic, topicId, partition);
        followed.fetchOffset = fetchOffset;
        followed.partitionMaxBytes = partitionMaxBytes;
        followed.currentLeaderEpoch = currentLeaderEpoch;
        this.partitions.set(key, followed);
        this.activate(followed);
      }
    }
    for (const { topic, topicId, partitions } of forgottenTopicsData) {
      for (const partition of partitions) this.forget(`${partition} ${this.usesIds ? topicId : topic}`);
    }
  }

  activate(followed: Followed): void {
    this.parking.remove(followed);
    this.active.add(followed);
  }

  /** `endOffset` is checked because a later request may have moved the partition's offset since it was read. */
  park(followed: Followed, endOffset: number): void {
    if (this.id !== NO_SESSION && followed.fetchOffset === endOffset && this.active.delete(followed)) {
      this.parking.add(followed);
    }
  }

  /** The cache no longer holds it. */
  close(): void {
    this.id = NO_SESSION;
    for (const followed of this.partitions.values()) this.parking.remove(followed);
  }

  /** A partition that has had its turn goes last, so that a size limit starves none. */
  moveToBack(followed: Followed): void {
    if (this.active.delete(followed)) this.active.add(followed);
  }

  private forget(key: string): void {
    const followed = this.partitions.get(key);
    if (followed === undefined) return;
    this.partitions.delete(key);
    this.active.delete(followed);
    this.parking.remove(followed);
  }
}

class SessionCache {
  /** Least recently used first. */
  private readonly sessions = new Map<number, FetchSession>();
  private partitionCount = 0;
  private lastId: number;

  constructor(
    private readonly slots: number,
    private readonly parking: Parking,
    nowMs: number,
  ) {
    // A consumer's id from before a restart should find no session.
    this.lastId = Math.floor(nowMs) % MAX_ID;
  }

  /** The session, brought up to date with the request, or an error code. */
  resolve(request: Request, { access, version, clock, view }: Context): FetchSession | number {
    const { sessionId, sessionEpoch } = request;
    const usesIds = version >= FIRST_TOPIC_ID_VERSION;
    const found = this.sessions.get(sessionId);
    const known = found?.principal === access.principal ? found : undefined;
    const isFull = sessionEpoch === OPEN_EPOCH || sessionEpoch === CLOSE_EPOCH;
    if (!isFull) {
      if (known === undefined) return ErrorCode.fetchSessionIdNotFound;
      if (known.nextEpoch !== sessionEpoch) return ErrorCode.invalidFetchSessionEpoch;
      if (known.usesIds !== usesIds) return ErrorCode.fetchSessionTopicIdError;
      known.nextEpoch = (sessionEpoch % MAX_ID) + 1;
      known.isIncremental = true;
    }
    if (known !== undefined) this.remove(known);
    if (isFull) known?.close();
    const session = isFull || known === undefined ? new FetchSession(access.principal, usesIds, this.parking) : known;
    session.update(request);
    session.usedAtMs = clock.monotonic();
    const isPlausible =
      session.partitions.size > 0 && session.partitions.size <= view.partitions.size + SPARE_PARTITIONS;
    const isKept = sessionEpoch !== CLOSE_EPOCH && isPlausible && this.keep(session);
    if (isKept) return session;
    session.close();
    return session.isIncremental && session.partitions.size > 0 ? ErrorCode.fetchSessionIdNotFound : session;
  }

  private keep(session: FetchSession): boolean {
    const fits = (): boolean =>
      this.sessions.size < this.slots && this.partitionCount + session.partitions.size <= MAX_SESSION_PARTITIONS;
    for (const oldest of fits() ? [] : this.sessions.values()) {
      if (fits() || session.usedAtMs - oldest.usedAtMs < EVICTABLE_MS) break;
      this.remove(oldest);
      oldest.close();
    }
    if (!fits()) return false;
    while (session.id === NO_SESSION || this.sessions.has(session.id)) {
      this.lastId = (this.lastId % MAX_ID) + 1;
      session.id = this.lastId;
    }
    this.sessions.set(session.id, session);
    this.partitionCount += session.partitions.size;
    return true;
  }

  private remove(session: FetchSession): void {
    this.sessions.delete(session.id);
    this.partitionCount -= session.partitions.size;
  }
}

export const sessionCache = perBroker((broker) => {
  const slots = broker.settings['max.incremental.fetch.session.cache.slots'];
  return new SessionCache(slots, parkingOf(broker), broker.clock.now());
});
