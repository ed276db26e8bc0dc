/** Incremental fetch sessions: the partitions that a consumer follows, and what it was last told of each. */
import type { RequestOf } from '../../../ipc/kafka/api.js';
import type { Fetch } from '../../../ipc/kafka/apis/fetch.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { perBroker } from '../broker.js';
import type { Context } from '../handler.js';

type Request = RequestOf<typeof Fetch>;

const NO_SESSION = 0;
const OPEN_EPOCH = 0;
const CLOSE_EPOCH = -1;
const MAX_ID = 0x7fffffff;
/** A full cache gives up a session only after it has been unused for this long. */
const EVICTABLE_MS = 120_000;
/** In all the sessions of a node. Past it, consumers are served without a session. */
const MAX_SESSION_PARTITIONS = 500_000;
export const FIRST_TOPIC_ID_VERSION = 13;

export class Followed {
  fetchOffset = 0;
  partitionMaxBytes = 0;
  currentLeaderEpoch = -1;
  /** Set for each fetch, from the view. */
  group = -1;
  highWatermark = -1;
  lastStableOffset = -1;
  logStartOffset = -1;

  constructor(
    readonly key: string,
    readonly topic: string,
    readonly topicId: string,
    readonly partition: number,
  ) {}
}

export class FetchSession {
  /** In the order in which they are served. */
  readonly partitions = new Map<string, Followed>();
  id = NO_SESSION;
  nextEpoch = 1;
  usedAtMs = 0;
  /** Whether the response leaves out the partitions that have no news. */
  isIncremental = false;

  constructor(
    readonly principal: string,
    readonly usesIds: boolean,
  ) {}

  update({ topics, forgottenTopicsData }: Request): void {
    for (const { topic, topicId, partitions } of topics) {
      for (const { partition, fetchOffset, partitionMaxBytes, currentLeaderEpoch } of partitions) {
        const key = `${partition} ${this.usesIds ? topicId : topic}`;
        const followed = this.partitions.get(key) ?? new Followed(key, topic, topicId, partition);
        followed.fetchOffset = fetchOffset;
        followed.partitionMaxBytes = partitionMaxBytes;
        followed.currentLeaderEpoch = currentLeaderEpoch;
        this.partitions.set(key, followed);
      }
    }
    for (const { topic, topicId, partitions } of forgottenTopicsData) {
      for (const partition of partitions) this.partitions.delete(`${partition} ${this.usesIds ? topicId : topic}`);
    }
  }

  /** A partition that has had its turn goes last, so that a size limit starves none. */
  moveToBack(followed: Followed): void {
    if (this.partitions.delete(followed.key)) this.partitions.set(followed.key, followed);
  }
}

class SessionCache {
  /** Least recently used first. */
  private readonly sessions = new Map<number, FetchSession>();
  private partitionCount = 0;
  private lastId: number;

  constructor(
    private readonly slots: number,
    nowMs: number,
  ) {
    // A consumer's id from before a restart should find no session.
    this.lastId = Math.floor(nowMs) % MAX_ID;
  }

  /** The session, brought up to date with the request, or an error code. */
  resolve(request: Request, { access, version, clock }: Context): FetchSession | number {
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
    const session = isFull || known === undefined ? new FetchSession(access.principal, usesIds) : known;
    session.update(request);
    session.usedAtMs = clock.monotonic();
    const isKept = sessionEpoch !== CLOSE_EPOCH && session.partitions.size > 0 && this.keep(session);
    if (isKept) return session;
    session.id = NO_SESSION;
    return session.isIncremental && session.partitions.size > 0 ? ErrorCode.fetchSessionIdNotFound : session;
  }

  private keep(session: FetchSession): boolean {
    const fits = (): boolean =>
      this.sessions.size < this.slots && this.partitionCount + session.partitions.size <= MAX_SESSION_PARTITIONS;
    for (const oldest of fits() ? [] : this.sessions.values()) {
      if (fits() || session.usedAtMs - oldest.usedAtMs < EVICTABLE_MS) break;
      this.remove(oldest);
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

export const sessionCache = perBroker(
  ({ settings, clock }) => new SessionCache(settings['max.incremental.fetch.session.cache.slots'], clock.now()),
);
