/** The controller: Raft group 0, of which every node has a replica on its shard 0. */

import type { Timer } from '../../ipc/clock.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { untilView } from '../../ipc/cluster/wait.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import type { Replica } from '../replica/replica.js';
import { GroupKind, type Service } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import { submit } from './client.js';
import { Decider, NOT_CONTROLLER } from './decider.js';
import { Draft } from './draft.js';
import { installLeadership } from './leadership.js';
import { type ControllerMachine, controllerMachine } from './machine.js';
import { foundingChanges } from './membership/founding.js';
import { Membership } from './membership/membership.js';
import { isMember } from './membership/messages.js';
import { followRoster, RosterKeeper } from './membership/roster.js';
import { listPlanners } from './operations/index.js';
import { Publisher } from './publisher.js';
import { reconcile } from './reconcile.js';

/** News comes in bursts, and one review serves them all. */
const REVIEW_DELAY_MS = 100;

const machines = new WeakMap<Replica, ControllerMachine>();

/** On the controller's leader, a view that has every change committed before the call. Null anywhere else. */
export async function confirmedView(shard: Shard): Promise<ClusterView | null> {
  const replica = shard.replica(CONTROLLER_GROUP);
  if (replica === undefined || !(await replica.confirmLeadership())) return null;
  return machines.get(replica)?.state.view ?? null;
}

class Controller {
  private readonly roster: RosterKeeper;
  private readonly membership: Membership;
  /** Both null until this node belongs to a cluster. */
  private publisher: Publisher | null = null;
  private decider: Decider | null = null;
  private isLeading = false;
  private reviewTimer: Timer | null = null;

  constructor(private readonly shard: Shard) {
    this.roster = new RosterKeeper(shard);
    this.membership = new Membership(shard, this.roster);
    shard.groups.define(GroupKind.controller, (replica) => this.attach(replica));
    shard.onStarted(() => this.publisher?.poke());
    shard.view.onChange(() => this.reviewSoon());
    shard.onStop(() => this.reviewTimer?.cancel());

    listPlanners((planner) => {
      const { operation } = planner;
      shard.peerHandlers.onCall(
        operation.call,
        (submission) =>
          this.decider?.decide(planner, submission) ?? {
            position: 0,
            results: submission.items.map(() => NOT_CONTROLLER),
          },
      );
      shard.handlers.onCall(operation.call, async (submission) => {
        const deadlineMs = shard.clock.monotonic() + submission.timeoutMs;
        const verdict = await submit(shard, operation, submission);
        // The gateway gets the view and the reply over one ring, so it never answers for a change that it cannot show.
        const isShown = (): boolean => (this.publisher?.position ?? 0) >= verdict.position;
        await untilView(shard.view, shard.clock, deadlineMs - shard.clock.monotonic(), isShown);
        return verdict;
      });
    });
  }

  private attach(replica: Replica): Service {
    const { shard, roster, membership } = this;
    const machine = replica.machine(controllerMachine);
    machines.set(replica, machine);
    const publisher = new Publisher(shard, replica, machine);
    const decider = new Decider(replica, machine, {
      newDraft: () => new Draft(machine.state.view, shard.view, (node) => roster.unreachableForMs(node)),
      prepare(draft) {
        // A recovered replica of one can lead before the membership file has been read.
        if (!isMember(membership.affiliation)) return false;
        if (draft.view.clusterId === '') draft.record(foundingChanges(membership.affiliation));
        return true;
      },
      reconcile,
    });
    this.publisher = publisher;
    this.decider = decider;
    return {
      onCommand: () => publisher.poke(),
      onRestored: () => publisher.poke(),
      onLeadership: (leading) => {
        this.isLeading = leading;
        if (!leading) decider.resign();
        // A new leader may have a cluster to found, and its own address to record.
        else shard.clock.soon(() => decider.review());
        membership.wake();
      },
    };
  }

  private reviewSoon(): void {
    if (!this.isLeading || this.shard.isStopping) return;
    this.reviewTimer ??= this.shard.clock.after(REVIEW_DELAY_MS, () => {
      this.reviewTimer = null;
      this.decider?.review();
    });
  }
}

export function installController(shard: Shard): void {
  followRoster(shard);
  installLeadership(shard);
  if (shard.index === 0) new Controller(shard);
}
