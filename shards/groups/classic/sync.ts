import { EMPTY } from '../../../ipc/codec/bytes.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import type { Heartbeat } from '../../../ipc/kafka/apis/heartbeat.js';
import type { SyncGroup } from '../../../ipc/kafka/apis/sync-group.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { Refusal } from '../refusal.js';
import type { ClassicGroup, ClassicMember, SyncResponse } from './group.js';

export type SyncRequest = RequestOf<typeof SyncGroup>;
export type HeartbeatRequest = RequestOf<typeof Heartbeat>;

/** Early versions name no protocol. */
export function checkProtocol(request: SyncRequest, type: string | null, name: string | null): void {
  if ((request.protocolType ?? type) !== type || (request.protocolName ?? name) !== name) {
    throw new Refusal(ErrorCode.inconsistentGroupProtocol);
  }
}

function handOut(group: ClassicGroup, member: ClassicMember): SyncResponse {
  member.hasSynced = true;
  group.keepAlive(member);
  return { protocolType: group.protocolType, protocolName: group.protocolName, assignment: member.assignment };
}

function assign(group: ClassicGroup, assignments: SyncRequest['assignments']): void {
  const byMember = new Map(assignments.map(({ memberId, assignment }) => [memberId, assignment]));
  const shares = [...group.members.values()].map((member) => ({ member, share: byMember.get(member.id) ?? EMPTY }));
  group.host.requireRoom(
    shares.reduce((bytes, { member, share }) => bytes + share.length - member.assignment.length, 0),
  );
  group.phase = 'Stable';
  group.hasChanged = true;
  for (const { member, share } of shares) {
    if (!share.equals(member.assignment)) group.touch(member);
    member.assignment = share;
    member.syncing?.(handOut(group, member));
    member.syncing = null;
  }
}

export function sync(group: ClassicGroup, request: SyncRequest): SyncResponse | Promise<SyncResponse> {
  const member = group.identify(request.memberId, request.groupInstanceId);
  group.checkGeneration(request.generationId);
  // Before the protocol, unlike in Kafka: a downgrade can choose another than the member was told, and that error is fatal.
  if (group.phase === 'PreparingRebalance') return { errorCode: ErrorCode.rebalanceInProgress };
  checkProtocol(request, group.protocolType, group.protocolName);
  if (group.phase === 'CompletingRebalance' && member.id === group.leaderId) assign(group, request.assignments);
  if (group.phase === 'Stable') return handOut(group, member);
  // A follower's assignments are ignored, and no budget covers a request while it waits.
  request.assignments.length = 0;
  return new Promise((resolve) => {
    group.interrupt(member, ErrorCode.rebalanceInProgress);
    member.syncing = resolve;
    member.hasSynced = true;
  });
}

export function heartbeat(group: ClassicGroup, request: HeartbeatRequest): ErrorCode {
  const member = group.identify(request.memberId, request.groupInstanceId);
  group.checkGeneration(request.generationId);
  group.keepAlive(member);
  return group.phase === 'PreparingRebalance' ? ErrorCode.rebalanceInProgress : ErrorCode.none;
}
