/** Takes each request about membership to the right kind of group, which it creates or converts if need be. */
import type { RequestOf, ResponseOf } from '../../ipc/kafka/api.js';
import type { ConsumerGroupHeartbeat } from '../../ipc/kafka/apis/consumer-group-heartbeat.js';
import type { LeaveGroup } from '../../ipc/kafka/apis/leave-group.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { type Client, MemberEpoch } from '../messages/groups.js';
import { ClassicGroup, type JoinResponse, type SyncResponse } from './classic/group.js';
import { type JoinRequest, join } from './classic/join.js';
import { type HeartbeatRequest, heartbeat, type SyncRequest, sync } from './classic/sync.js';
import { heartbeatAsClassic, joinAsClassic, syncAsClassic } from './consumer/classic-members.js';
import { ConsumerGroup } from './consumer/group.js';
import { consumerHeartbeat, type HeartbeatResult } from './consumer/heartbeat.js';
import type { AnyGroup, Coordinator } from './coordinator.js';
import type { Group, Live } from './group.js';
import { upgrade } from './migration.js';
import { Refusal, toReply } from './refusal.js';
import type { MemberRecord, PatternMatches } from './state/records.js';

type Leaver = Pick<RequestOf<typeof LeaveGroup>['members'][number], 'memberId' | 'groupInstanceId'>;

function findOrMakeRoom(coordinator: Coordinator, groupId: string): AnyGroup | undefined {
  const group = coordinator.find(groupId);
  if (group !== undefined || coordinator.hasRoomForGroup()) return group;
  throw new Refusal(ErrorCode.groupMaxSizeReached, 'The coordinator has reached group.coordinator.max.groups.');
}

function requireLive(coordinator: Coordinator, groupId: string): AnyGroup {
  const group = coordinator.live.get(groupId);
  if (group === undefined) throw new Refusal(ErrorCode.unknownMemberId);
  return group;
}

export function joinGroup(coordinator: Coordinator, request: JoinRequest, client: Client): Promise<JoinResponse> {
  const { settings } = coordinator;
  const { groupId, sessionTimeoutMs } = request;
  if (
    sessionTimeoutMs < settings['group.min.session.timeout.ms'] ||
    sessionTimeoutMs > settings['group.max.session.timeout.ms']
  ) {
    throw new Refusal(ErrorCode.invalidSessionTimeout);
  }
  const found = findOrMakeRoom(coordinator, groupId);
  if (found?.kind === 'consumer' && found.members.size > 0) {
    return coordinator.run(found, (group) => joinAsClassic(group, request, client));
  }
  const classic = found?.kind === 'classic' ? found : new ClassicGroup(coordinator, groupId, found?.epoch ?? 0);
  return coordinator.run(classic, (group) => join(group, request, client));
}

export function syncGroup(coordinator: Coordinator, request: SyncRequest): Promise<SyncResponse> {
  return coordinator.run(requireLive(coordinator, request.groupId), (group) =>
    group.kind === 'classic' ? sync(group, request) : syncAsClassic(group, request),
  );
}

export function classicHeartbeat(
  coordinator: Coordinator,
  request: HeartbeatRequest,
): Promise<{ errorCode: ErrorCode }> {
  return coordinator.run(requireLive(coordinator, request.groupId), (group) => ({
    errorCode: group.kind === 'classic' ? heartbeat(group, request) : heartbeatAsClassic(group, request),
  }));
}

function evict<Member extends Live<MemberRecord>>(
  group: Group<Member>,
  { memberId, groupInstanceId }: Leaver,
): ErrorCode {
  try {
    // An operator removes a static member by its instance id alone.
    const holder = groupInstanceId === null ? undefined : group.statics.get(groupInstanceId);
    group.evict(group.identify(memberId || (holder?.id ?? ''), groupInstanceId));
    return ErrorCode.none;
  } catch (error) {
    return toReply(error).errorCode;
  }
}

function leave(group: AnyGroup, leaver: Leaver): ErrorCode {
  if (group.kind === 'consumer') return evict(group, leaver);
  if (!group.withdrawId(leaver.memberId)) return evict(group, leaver);
  group.completeJoinIfReady();
  return ErrorCode.none;
}

export function leaveGroup(
  coordinator: Coordinator,
  { groupId, members }: RequestOf<typeof LeaveGroup>,
): Promise<ResponseOf<typeof LeaveGroup>> {
  return coordinator.run(coordinator.find(groupId) ?? new ClassicGroup(coordinator, groupId, 0), (group) => ({
    members: members.map((leaver) => ({ ...leaver, errorCode: leave(group, leaver) })),
  }));
}

export function heartbeatOfConsumer(
  coordinator: Coordinator,
  request: RequestOf<typeof ConsumerGroupHeartbeat>,
  client: Client,
  matches: PatternMatches | null,
): HeartbeatResult | Promise<HeartbeatResult> {
  const { groupId, subscribedTopicRegex: pattern } = request;
  const isJoining = request.memberEpoch === MemberEpoch.joining;
  const found = isJoining ? findOrMakeRoom(coordinator, groupId) : coordinator.find(groupId);
  const beat = (group: ConsumerGroup): HeartbeatResult => consumerHeartbeat(group, request, client, matches);
  if (found?.kind === 'consumer') return coordinator.run(found, beat);
  // On this error a client joins again. GROUP_ID_NOT_FOUND, after its empty group had expired, would stop it.
  if (!isJoining) throw new Refusal(ErrorCode.unknownMemberId, 'The group has no such member.');
  // A pattern may turn out to be malformed, and must not have converted the group by then.
  if (pattern && matches?.pattern !== pattern) return { unmatched: pattern };
  return coordinator.run(found === undefined ? new ConsumerGroup(coordinator, groupId, 0) : upgrade(found), beat);
}
