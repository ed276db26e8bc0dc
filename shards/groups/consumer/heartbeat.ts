import type { RequestOf, ResponseOf } from '../../../ipc/kafka/api.js';
import type { ConsumerGroupHeartbeat } from '../../../ipc/kafka/apis/consumer-group-heartbeat.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { type Client, MemberEpoch } from '../../messages/groups.js';
import { Refusal } from '../refusal.js';
import type { PatternMatches } from '../state/records.js';
import type { Consumer, ConsumerGroup } from './group.js';
import { fromIds, isSameList, toTopics } from './partitions.js';
import { admit, type Profile, reconcile, topicList } from './reconcile.js';

type Request = RequestOf<typeof ConsumerGroupHeartbeat>;
type Response = ResponseOf<typeof ConsumerGroupHeartbeat>;
export type HeartbeatResult = { response: Response } | { unmatched: string };

/** A member that is waiting for a partition is told to ask again this soon, since the partition is unread meanwhile. */
const WAITING_INTERVAL_MS = 250;

function identify(group: ConsumerGroup, { memberId, instanceId }: Request): Consumer {
  const member = group.identify(memberId, instanceId);
  if (member.classic !== null) throw new Refusal(ErrorCode.unknownMemberId, 'The member uses the classic protocol.');
  return member;
}

/** The member that is joining again, or whose place a static member takes. */
function findPrevious(group: ConsumerGroup, { memberId, instanceId }: Request): Consumer | undefined {
  const sameId = group.members.get(memberId);
  if (sameId !== undefined && sameId.instanceId !== instanceId) {
    throw new Refusal(ErrorCode.fencedInstanceId, 'The member joined with another instance id.');
  }
  const holder = instanceId === null ? undefined : group.statics.get(instanceId);
  if (holder !== undefined && holder !== sameId && holder.epoch !== MemberEpoch.away && holder.classic === null) {
    throw new Refusal(ErrorCode.unreleasedInstanceId, 'The instance id belongs to a member that has not left.');
  }
  return sameId ?? holder;
}

function checkEpoch(member: Consumer, epoch: number, owned: ReadonlySet<number> | null): void {
  if (epoch === member.epoch) return;
  const assigned = new Set(member.assigned);
  const missedResponse =
    epoch === member.previousEpoch &&
    epoch < member.epoch &&
    owned !== null &&
    [...owned].every((partition) => assigned.has(partition));
  if (missedResponse) return;
  throw new Refusal(
    ErrorCode.fencedMemberEpoch,
    `The member's epoch is ${member.epoch}. It must give up its partitions and rejoin.`,
  );
}

/** A join says everything. After it, a null field has not changed. */
function profileOf(id: string, request: Request, client: Client, known: Consumer | undefined): Profile {
  const { subscribedTopicNames: names, rebalanceTimeoutMs } = request;
  return {
    id,
    instanceId: request.instanceId ?? known?.instanceId ?? null,
    clientId: client.clientId,
    clientHost: client.clientHost,
    rebalanceTimeoutMs: rebalanceTimeoutMs >= 0 ? rebalanceTimeoutMs : (known?.rebalanceTimeoutMs ?? 0),
    rackId: request.rackId ?? known?.rackId ?? null,
    topics: names === null ? (known?.topics ?? []) : topicList(names),
    pattern: (request.subscribedTopicRegex ?? known?.pattern) || null,
    assignor: request.serverAssignor ?? known?.assignor ?? null,
    classic: null,
  };
}

function describes(profile: Profile, member: Consumer): boolean {
  const { topics, ...rest } = profile;
  return (
    isSameList(topics, member.topics) &&
    Object.entries(rest).every(([field, value]) => member[field as keyof Profile] === value)
  );
}

function leave(group: ConsumerGroup, request: Request): Response {
  const member = identify(group, request);
  if (request.memberEpoch === MemberEpoch.leaving) group.evict(member);
  else {
    // Its partitions wait for it until its session ends.
    member.epoch = MemberEpoch.away;
    member.overdue.clear();
    group.hold(member, member.assigned, []);
    group.keepAlive(member);
  }
  return { memberId: member.id, memberEpoch: request.memberEpoch };
}

export function consumerHeartbeat(
  group: ConsumerGroup,
  request: Request,
  client: Client,
  matches: PatternMatches | null,
): HeartbeatResult {
  if (request.memberEpoch < 0) return { response: leave(group, request) };
  group.requireCurrentView(request.memberId);
  const { view, settings } = group.host;
  const isJoining = request.memberEpoch === MemberEpoch.joining;
  const owned = request.topicPartitions === null ? null : fromIds(view, request.topicPartitions);
  const known = isJoining ? undefined : identify(group, request);
  if (known !== undefined) checkEpoch(known, request.memberEpoch, owned);
  const previous = known ?? findPrevious(group, request);

  const profile = profileOf(request.memberId || group.newMemberId(client.clientId), request, client, known);
  const { pattern } = profile;
  const learnt = matches?.pattern === pattern ? matches : null;
  if (pattern !== null && learnt === null && !group.patterns.isFresh(pattern)) return { unmatched: pattern };

  const growthBytes = learnt === null ? 0 : group.patterns.growth(learnt);
  group.host.requireRoom(growthBytes);
  const member = known !== undefined && describes(profile, known) ? known : admit(group, previous, profile);
  if (learnt !== null && group.patterns.learn(learnt)) {
    group.isStale = true;
    group.hasChanged = true;
  }
  const before = member.assigned;
  group.assign();
  reconcile(group, member, owned);
  group.keepAlive(member);

  // A client repeats every field after an error, when it may have missed its assignment.
  const isFull = request.rebalanceTimeoutMs >= 0 && owned !== null;
  const isNews = isJoining || isFull || request.memberEpoch !== member.epoch || !isSameList(before, member.assigned);
  const intervalMs = settings['group.consumer.heartbeat.interval.ms'];
  const isWaiting = member.revoking.length === 0 && !group.isReconciled(member);
  return {
    response: {
      memberId: member.id,
      memberEpoch: member.epoch,
      heartbeatIntervalMs: isWaiting ? Math.min(intervalMs, WAITING_INTERVAL_MS) : intervalMs,
      assignment: isNews ? { topicPartitions: toTopics(view, member.assigned) } : null,
    },
  };
}
