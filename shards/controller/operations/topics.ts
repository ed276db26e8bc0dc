/** Creating, growing and deleting topics. */
import { type Change, FOUNDER, NO_NODE } from '../../../ipc/cluster/changes.js';
import { topicChange } from '../../../ipc/cluster/difference.js';
import { INTERNAL_TOPICS, isInternalTopic } from '../../../ipc/cluster/internal-topics.js';
import { Refusal } from '../../../ipc/cluster/operation.js';
import { topicNameProblem } from '../../../ipc/cluster/topic-name.js';
import type { Topic } from '../../../ipc/cluster/view.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { AddPartitions, CreateTopic, DeleteTopic, SettingEdit, USE_DEFAULT } from '../../messages/controller.js';
import { targetOf } from '../census.js';
import type { Draft } from '../draft.js';
import { Placer } from '../placement/choose.js';
import { planner } from '../planner.js';
import { checkReplicaList, invalidAssignment } from './replica-lists.js';
import { editTopicSettings } from './settings.js';

function replicationFactorOf(topic: Topic): number {
  const [first] = topic.partitions;
  return first === undefined ? 0 : targetOf(first).length;
}

function checkName({ view, census }: Draft, name: string): void {
  const problem = topicNameProblem(name);
  if (problem !== null) throw new Refusal(ErrorCode.invalidTopicException, problem);
  if (view.topic(name) !== undefined)
    throw new Refusal(ErrorCode.topicAlreadyExists, `Topic '${name}' already exists.`);
  // A look-alike of an internal topic must not keep that topic from being made.
  const other = isInternalTopic(name) ? undefined : census.collisionOf(name);
  if (other !== undefined) {
    throw new Refusal(ErrorCode.invalidTopicException, `Topic '${name}' differs from '${other}' only in "." and "_".`);
  }
}

function checkRoom({ view }: Draft, added: number): void {
  const limit = view.settings['max.partitions'];
  if (view.partitions.size + added <= limit) return;
  const message = `The cluster has ${view.partitions.size} partitions, and ${added} more would pass max.partitions (${limit}).`;
  throw new Refusal(ErrorCode.policyViolation, message);
}

function checkAssignments(draft: Draft, assignments: number[][], replicationFactor: number): number[][] {
  for (const nodes of assignments) {
    checkReplicaList(draft, nodes);
    if (nodes.length !== replicationFactor)
      throw invalidAssignment(`Every partition must have ${replicationFactor} replicas.`);
  }
  return assignments;
}

function place(draft: Draft, count: number, replicationFactor: number, topic?: Topic): number[][] {
  const nodeCount = draft.usableNodes.length;
  if (replicationFactor < 1 || replicationFactor > nodeCount) {
    const message = `The replication factor must be from 1 to ${nodeCount}, the number of nodes, not ${replicationFactor}.`;
    throw new Refusal(ErrorCode.invalidReplicationFactor, message);
  }
  // Placing cannot fail. Validated topics use up no room, so one request could have any number of them placed.
  if (draft.validateOnly) return [];
  const placer = new Placer(draft, topic);
  return Array.from({ length: count }, () => placer.place(replicationFactor));
}

function newPartitions(draft: Draft, topicId: string, firstIndex: number, targets: number[][]): Change[] {
  const firstGroup = draft.allot('nextGroup', targets.length);
  return targets.map((founders, offset) => ({
    kind: 'partition',
    topicId,
    index: firstIndex + offset,
    group: firstGroup + offset,
    replicas: founders.map((node) => ({ node, incarnation: FOUNDER })),
    leaving: [],
    founders,
    revision: 0,
    reassignment: null,
  }));
}

function defaultsFor(draft: Draft, name: string): { partitions: number; replicationFactor: number } {
  const { partitions, replicas } = isInternalTopic(name)
    ? INTERNAL_TOPICS[name]
    : ({ partitions: 'num.partitions', replicas: 'default.replication.factor' } as const);
  const { settings } = draft.view;
  return {
    partitions: settings[partitions],
    replicationFactor: Math.min(settings[replicas], draft.usableNodes.length),
  };
}

export const createTopic = planner(CreateTopic, (draft, request) => {
  const { id, name, assignments } = request;
  const repeated = draft.view.topicById(id);
  if (repeated !== undefined)
    return { partitions: repeated.partitions.length, replicationFactor: replicationFactorOf(repeated) };

  checkName(draft, name);
  const overrides = editTopicSettings(
    draft,
    {},
    true,
    request.settings.map((pair) => ({ ...pair, edit: SettingEdit.set })),
  );
  const [manual] = assignments;
  if (manual !== undefined && (request.partitions !== USE_DEFAULT || request.replicationFactor !== USE_DEFAULT)) {
    throw new Refusal(
      ErrorCode.invalidRequest,
      'With assignments, the partition count and replication factor must be -1.',
    );
  }
  const defaults =
    manual === undefined
      ? defaultsFor(draft, name)
      : { partitions: assignments.length, replicationFactor: manual.length };
  const partitions = request.partitions === USE_DEFAULT ? defaults.partitions : request.partitions;
  const replicationFactor =
    request.replicationFactor === USE_DEFAULT ? defaults.replicationFactor : request.replicationFactor;
  if (partitions < 1) throw new Refusal(ErrorCode.invalidPartitions, 'A topic needs at least one partition.');
  // A full cluster must still be able to make its coordinators.
  if (!isInternalTopic(name) || partitions > defaultsFor(draft, name).partitions) checkRoom(draft, partitions);

  const targets =
    manual === undefined
      ? place(draft, partitions, replicationFactor)
      : checkAssignments(draft, assignments, replicationFactor);
  draft.record([topicChange({ id, name, overrides }), ...newPartitions(draft, id, 0, targets)]);
  return { partitions, replicationFactor };
});

export const addPartitions = planner(AddPartitions, (draft, { name, count, assignments }) => {
  const topic = draft.requireTopic(name);
  if (topic.internal)
    throw new Refusal(ErrorCode.invalidRequest, `Adding partitions to ${name} would hide the state that it holds.`);
  const existing = topic.partitions.length;
  const added = count - existing;
  if (added < 1)
    throw new Refusal(
      ErrorCode.invalidPartitions,
      `Topic '${name}' has ${existing} partitions; ask for more than that.`,
    );
  checkRoom(draft, added);
  if (assignments !== null && assignments.length !== added) {
    throw invalidAssignment(`${added} partitions are being added, but ${assignments.length} have assignments.`);
  }
  const replicationFactor = replicationFactorOf(topic);
  const targets =
    assignments === null
      ? place(draft, added, replicationFactor, topic)
      : checkAssignments(draft, assignments, replicationFactor);
  draft.record(newPartitions(draft, topic.id, existing, targets));
  return {};
});

export const deleteTopic = planner(DeleteTopic, (draft, { id }) => {
  if (!draft.view.settings['delete.topic.enable'])
    throw new Refusal(ErrorCode.topicDeletionDisabled, 'delete.topic.enable is false.');
  const topic = draft.view.topicById(id);
  if (topic === undefined) throw new Refusal(ErrorCode.unknownTopicId, 'No topic has this id.');
  // Deleting one is the way out only when its replicas are lost for good.
  if (topic.internal && topic.partitions.every(({ group }) => draft.heard.leaderOf(group) !== NO_NODE)) {
    throw new Refusal(ErrorCode.invalidRequest, `${topic.name} holds the state of coordinators that are in service.`);
  }
  draft.record([{ kind: 'topicRemoved', id }]);
  return {};
});
