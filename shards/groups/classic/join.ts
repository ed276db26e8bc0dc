import { EMPTY } from '../../../ipc/codec/bytes.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import type { JoinGroup } from '../../../ipc/kafka/apis/join-group.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Client } from '../../messages/groups.js';
import { Refusal } from '../refusal.js';
import type { ClassicRecord } from '../state/records.js';
import { memberBytes } from '../state/stored-group.js';
import type { ClassicGroup, ClassicMember, JoinResponse } from './group.js';
import { areSame, requireCommonProtocol } from './protocols.js';

const FIRST_WITH_OFFERED_ID = 4;
const FIRST_WITH_SKIP_ASSIGNMENT = 9;

export type JoinRequest = RequestOf<typeof JoinGroup>;

/** A client that learns its id before it joins leaves no dead member behind each time that it retries. */
export function needsIdFirst({ memberId, groupInstanceId }: JoinRequest, { version }: Client): boolean {
  return memberId === '' && groupInstanceId === null && version >= FIRST_WITH_OFFERED_ID;
}

export function recordOf(id: string, request: JoinRequest, { clientId, clientHost }: Client): ClassicRecord {
  const { groupInstanceId: instanceId, sessionTimeoutMs, protocols } = request;
  const rebalanceTimeoutMs = request.rebalanceTimeoutMs < 0 ? sessionTimeoutMs : request.rebalanceTimeoutMs;
  return {
    kind: 'classic',
    id,
    instanceId,
    clientId,
    clientHost,
    rebalanceTimeoutMs,
    sessionTimeoutMs,
    protocols,
    assignment: EMPTY,
  };
}

/** The member that is rejoining, or whose place a restarted static member takes. */
function findPrevious(group: ClassicGroup, { memberId, groupInstanceId }: JoinRequest): ClassicMember | undefined {
  if (memberId === '') return groupInstanceId === null ? undefined : group.statics.get(groupInstanceId);
  if (groupInstanceId === null && group.offeredIds.has(memberId)) return undefined;
  return group.identify(memberId, groupInstanceId);
}

function checkAdmission(group: ClassicGroup, request: JoinRequest, previous: ClassicMember | undefined): void {
  const isForeign = group.members.size > 0 && request.protocolType !== group.protocolType;
  if (isForeign || request.protocolType === '') throw new Refusal(ErrorCode.inconsistentGroupProtocol);
  requireCommonProtocol(request.protocols, (name) => group.isOfferedByAll(name, previous));
  const size = group.members.size + (request.memberId === '' ? group.offeredIds.size : 0);
  if (previous === undefined && size >= group.host.settings['group.max.size'])
    throw new Refusal(ErrorCode.groupMaxSizeReached);
}

function awaitGeneration(group: ClassicGroup, member: ClassicMember): Promise<JoinResponse> {
  return new Promise((resolve) => {
    group.interrupt(member, ErrorCode.rebalanceInProgress);
    member.joining = resolve;
    group.prepareRebalance();
    group.completeJoinIfReady();
  });
}

function rejoin(
  group: ClassicGroup,
  member: ClassicMember,
  record: ClassicRecord,
): JoinResponse | Promise<JoinResponse> {
  const isSame = areSame(member.protocols, record.protocols);
  if (
    !isSame ||
    member.sessionTimeoutMs !== record.sessionTimeoutMs ||
    member.rebalanceTimeoutMs !== record.rebalanceTimeoutMs
  ) {
    group.update(member, record);
  }
  // The leader rejoins to assign again, for instance after a topic has grown. Anyone else has missed a response.
  const missedResponse =
    group.phase === 'CompletingRebalance' || (group.phase === 'Stable' && member.id !== group.leaderId);
  if (!isSame || !missedResponse) return awaitGeneration(group, member);
  group.keepAlive(member);
  return group.joinResponse(member);
}

function replaceStatic(
  group: ClassicGroup,
  old: ClassicMember,
  record: ClassicRecord,
  version: number,
): JoinResponse | Promise<JoinResponse> {
  const leads = group.leaderId === old.id;
  group.interrupt(old, ErrorCode.fencedInstanceId);
  group.remove(old);
  const member = group.enrol(record);
  if (leads) group.leaderId = member.id;
  if (group.phase !== 'Stable' || group.selectProtocol() !== group.protocolName) return awaitGeneration(group, member);

  member.hasSynced = true;
  group.keepAlive(member);
  const response = group.joinResponse(member);
  if (!leads) return response;
  // A client that cannot be told to skip the assignment must not learn that it leads.
  return version >= FIRST_WITH_SKIP_ASSIGNMENT
    ? { ...response, skipAssignment: true }
    : { ...response, leader: old.id, members: [] };
}

export function join(group: ClassicGroup, request: JoinRequest, client: Client): JoinResponse | Promise<JoinResponse> {
  const previous = findPrevious(group, request);
  checkAdmission(group, request, previous);
  const id = request.memberId || group.newMemberId(request.groupInstanceId ?? client.clientId);
  const record = { ...recordOf(id, request, client), assignment: previous?.assignment ?? EMPTY };
  group.host.requireRoom(memberBytes(record) - memberBytes(previous));

  if (needsIdFirst(request, client)) {
    group.offerId(id, request.sessionTimeoutMs);
    return { errorCode: ErrorCode.memberIdRequired, memberId: id };
  }
  if (previous?.id === id) return rejoin(group, previous, record);
  if (previous !== undefined) return replaceStatic(group, previous, record, client.version);
  group.withdrawId(id);
  group.protocolType = request.protocolType;
  group.extendGathering();
  return awaitGeneration(group, group.enrol(record));
}
