import type { Call } from '../../ipc/calls/declare.js';
import type { Handlers } from '../../ipc/calls/handlers.js';
import { NO_NODE } from '../../ipc/cluster/changes.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import * as messages from '../messages/groups.js';
import type { Replica } from '../replica/replica.js';
import { GroupKind } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import { deleteGroup, describeClassic, describeConsumers, listGroups } from './administration.js';
import { Coordinator } from './coordinator.js';
import { classicHeartbeat, heartbeatOfConsumer, joinGroup, leaveGroup, syncGroup } from './membership.js';
import { serveBackups } from './offsets/backup.js';
import { commitOffsets } from './offsets/commit.js';
import { fetchOffsets } from './offsets/fetch.js';
import { reportLag } from './offsets/lag.js';
import { deleteOffsets, sweep } from './offsets/removal.js';
import { commitInTransaction, markOffsets } from './offsets/transactions.js';
import { Refusal, toReply } from './refusal.js';
import { groupsMachine } from './state/machine.js';

/** The partitions of __consumer_offsets on one shard, by Raft group. */
export class Coordinators {
  readonly replicas = new Set<Replica>();
  readonly leading = new Map<number, Coordinator>();

  require(raftGroup: number): Coordinator {
    const coordinator = this.leading.get(raftGroup);
    if (coordinator === undefined) throw new Refusal(ErrorCode.notCoordinator);
    return coordinator;
  }

  /** Every reply can be just an error, which is what a refusal becomes. */
  serve<Q extends AnyType & { out: { raftGroup: number } }, R extends AnyType>(
    handlers: Handlers,
    call: Call<Q, R>,
    answer: (coordinator: Coordinator, request: Decoded<Q>) => Encodable<R> | Promise<Encodable<R>>,
  ): void {
    handlers.onCall(call, async (request) => {
      try {
        return await answer(this.require(request.raftGroup), request);
      } catch (error) {
        return toReply(error);
      }
    });
  }
}

function track(shard: Shard): Coordinators {
  const coordinators = new Coordinators();
  const { replicas, leading } = coordinators;
  shard.groups.define(GroupKind.consumerGroups, (replica) => {
    const machine = replica.machine(groupsMachine);
    replicas.add(replica);
    const onLeadership = (leads: boolean): void => {
      leading.get(replica.group)?.close();
      leading.delete(replica.group);
      if (leads) leading.set(replica.group, new Coordinator(shard, machine, () => replica.confirmLeadership(), reload));
    };
    const reload = (): void => {
      shard.logger.warn(
        { group: replica.group },
        'A consumer group is too large to store, so its last change is undone',
      );
      onLeadership(false);
      void machine.sync().then((token) => {
        if (token !== null && token.tenure === replica.tenure) onLeadership(true);
      });
    };
    return {
      onLeadership,
      onClosed: () => void replicas.delete(replica),
    };
  });
  shard.view.onChange(({ topics }) => {
    if (topics.size === 0) return;
    const names = new Set([...topics].map(({ name }) => name));
    for (const { live } of leading.values()) {
      for (const group of live.values()) if (group.kind === 'consumer') group.onTopicsChanged(names);
    }
  });
  return coordinators;
}

export function installGroups(shard: Shard): void {
  const { handlers } = shard;
  const coordinators = track(shard);
  const { replicas, leading } = coordinators;
  const serve = coordinators.serve.bind(coordinators);

  serve(handlers, messages.Join, (coordinator, call) => joinGroup(coordinator, call.request, call));
  serve(handlers, messages.Sync, (coordinator, { request }) => syncGroup(coordinator, request));
  serve(handlers, messages.AwaitStored, (coordinator) => coordinator.whenCaughtUp().then(() => ({})));
  serve(handlers, messages.ClassicHeartbeat, (coordinator, { request }) => classicHeartbeat(coordinator, request));
  serve(handlers, messages.Leave, (coordinator, { request }) => leaveGroup(coordinator, request));
  serve(handlers, messages.ConsumerHeartbeat, (coordinator, call) =>
    heartbeatOfConsumer(coordinator, call.request, call, call.matches),
  );
  serve(handlers, messages.DescribeClassic, (coordinator, { groupId }) => ({
    described: describeClassic(coordinator, groupId),
  }));
  serve(handlers, messages.DescribeConsumers, (coordinator, { groupId }) => ({
    described: describeConsumers(coordinator, groupId),
  }));
  serve(handlers, messages.DeleteGroup, (coordinator, { groupId }) =>
    deleteGroup(coordinator, groupId).then(() => ({})),
  );
  serve(handlers, messages.FetchOffsets, fetchOffsets);
  serve(handlers, messages.DeleteOffsets, deleteOffsets);

  serve(handlers, messages.CommitInTransaction, (coordinator, request) =>
    commitInTransaction(shard, coordinator, request),
  );
  shard.peerHandlers.onCall(messages.MarkOffsets, async (marker) => {
    const coordinator = leading.get(marker.group);
    return { errorCode: coordinator === undefined ? ErrorCode.notCoordinator : await markOffsets(coordinator, marker) };
  });

  handlers.onRequest(messages.CommitOffsets, (request, from, sequence) => {
    const settle = (errorCode: ErrorCode): void => from.reply(messages.CommitOffsets, sequence, { errorCode });
    try {
      commitOffsets(coordinators.require(request.raftGroup), request, settle);
    } catch (error) {
      settle(toReply(error).errorCode);
    }
  });

  handlers.onCall(messages.List, () => {
    const isOrphaned = ({ leader, isLeader }: Replica): boolean =>
      leader === NO_NODE || (leader === shard.nodeId && !isLeader);
    const errorCode = [...replicas].some(isOrphaned) ? ErrorCode.coordinatorLoadInProgress : ErrorCode.none;
    return { errorCode, groups: [...leading.values()].flatMap(listGroups) };
  });

  reportLag(shard, leading);
  serveBackups(shard, leading);

  shard.every(shard.settings['offsets.retention.check.interval.ms'], async () => {
    for (const coordinator of [...leading.values()]) await sweep(coordinator);
  });
}
