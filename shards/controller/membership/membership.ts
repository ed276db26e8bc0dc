/** This node's standing in its cluster: founding or joining it, registering at each start, and being turned away. */
import type { Timer } from '../../../ipc/clock.js';
import { NO_NODE, NodeState } from '../../../ipc/cluster/changes.js';
import type { Result } from '../../../ipc/cluster/operation.js';
import { ZERO_UUID } from '../../../ipc/codec/schema.js';
import { OperatorError } from '../../../ipc/errors.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Address } from '../../../ipc/links/network.js';
import { CONTROLLER_GROUP } from '../../../ipc/placement.js';
import { GroupKind } from '../../replica/service.js';
import type { Shard } from '../../runtime/shard.js';
import { reachableController, submit, submitOne } from '../client.js';
import { type Affiliation, loadAffiliation, REBUILD, saveAffiliation, UNAFFILIATED } from './affiliation.js';
import { type Answer, charterOf, nextStep } from './founding.js';
import {
  type Admission,
  addressOf,
  type Card,
  isMember,
  isSameAddress,
  isUnchanged,
  nameOf,
  Probe,
  RegisterNode,
  type Registration,
  Stage,
} from './messages.js';
import type { RosterKeeper } from './roster.js';
import { checkCompany } from './strangers.js';

const ROUND_MS = 100;
/** How often members call at the addresses of missing nodes. Founders listen for over twice as long before they pledge. */
const PATROL_MS = 250;
const LISTEN_MS = 600;
/** A node without seeds founds at once, and withdraws if it is called for within this time. */
const PROBATION_MS = 5000;
const PROBE_TIMEOUT_MS = 1000;
const REGISTER_TIMEOUT_MS = 2000;
/** A wait is logged once it has lasted this long. */
const PATIENCE_MS = 2000;

const TRANSIENT: readonly number[] = [
  ErrorCode.requestTimedOut,
  ErrorCode.brokerNotAvailable,
  ErrorCode.throttlingQuotaExceeded,
];

export class Membership {
  affiliation: Affiliation = UNAFFILIATED;
  private isLoaded = false;
  private isRegistered = false;
  /** Where the controller last said that this node is, if elsewhere. The view can be empty or behind. */
  private toldAddress: Address | null = null;
  /** A member that came looking for this node's id at this address. */
  private claimant: Card | null = null;
  private probationEndsAtMs = -Infinity;
  private listeningSinceMs = Infinity;
  private loggedReason = '';
  private saving: Promise<void> = Promise.resolve();
  private readonly pauses = new Map<Timer, () => void>();

  constructor(
    private readonly shard: Shard,
    private readonly roster: RosterKeeper,
  ) {
    shard.peers.visitorHandlers.onRequest(Probe, ({ card, sought }, from, sequence) => {
      // Answering as an empty node before the file is read could let others found a cluster.
      if (!this.isLoaded) return;
      this.meet(card, sought);
      from.reply(Probe, sequence, this.card);
    });
    shard.peers.visitorHandlers.onCall(RegisterNode.call, ({ items }) =>
      submit(shard, RegisterNode, { items: items.slice(0, 1), validateOnly: false, timeoutMs: REGISTER_TIMEOUT_MS }),
    );
    shard.onStarted(() => this.launch(() => this.run()));
    shard.onStop(() => {
      this.wake();
      return this.saving;
    });
  }

  /** Cuts short every pause, since something has happened that may be awaited. */
  wake(): void {
    for (const [timer, resume] of this.pauses) {
      timer.cancel();
      resume();
    }
    this.pauses.clear();
  }

  private get card(): Card {
    const { stage, clusterId, charter } = this.affiliation;
    return { profile: this.shard.profile, stage, clusterId, charter };
  }

  private launch(task: () => Promise<void>): void {
    task().catch((error: Error) => this.shard.fail(error));
  }

  private async run(): Promise<void> {
    const { shard } = this;
    this.affiliation = await loadAffiliation(shard.disk);
    this.checkDirectory();
    this.isLoaded = true;
    this.listeningSinceMs = shard.clock.monotonic();
    while (!isMember(this.affiliation) && !shard.isStopping) await this.seekCluster();
    if (shard.isStopping) return;

    if (this.affiliation.stage === Stage.member) await this.establish();
    this.roster.begin(this.affiliation);
    this.launch(() => this.patrol());
    while (!shard.isStopping) {
      await this.keepStanding();
      await this.pause(PATROL_MS);
    }
  }

  /** Comes before any link to another node, so that a log in which this node has voted is missed if it is lost. */
  private async establish(): Promise<void> {
    const { shard, affiliation } = this;
    const { incarnation, charter } = affiliation;
    const identity = {
      group: CONTROLLER_GROUP,
      incarnation,
      kind: GroupKind.controller,
      topic: '',
      topicId: ZERO_UUID,
      partition: 0,
    };
    const replica =
      shard.replica(CONTROLLER_GROUP) ?? shard.groups.create({ identity, founders: charter.map(({ id }) => id) });
    await replica.log.persistCommit();
    await this.become({ ...affiliation, stage: Stage.established });
  }

  private checkDirectory(): void {
    const { stage } = this.affiliation;
    const hasLog = this.shard.replica(CONTROLLER_GROUP) !== undefined;
    if (stage === Stage.disowned) throw this.disownment();
    // A voter that has forgotten its log or its votes could undo what was acknowledged.
    if (hasLog ? !isMember(this.affiliation) : stage === Stage.established) {
      throw new OperatorError(`The data directory has lost its ${hasLog ? 'membership file' : 'journal'}. ${REBUILD}`);
    }
  }

  private async seekCluster(): Promise<void> {
    const { clock, seeds, profile } = this.shard;
    const claimants = this.claimant === null ? [] : [addressOf(this.claimant.profile)];
    if (seeds.length + claimants.length === 0) return this.found(charterOf([profile], Stage.member));

    const answers = await Promise.all([...seeds, ...claimants].map((address) => this.probe(address, NO_NODE)));
    const mayFound = this.claimant === null && clock.monotonic() - this.listeningSinceMs >= LISTEN_MS;
    const step = nextStep(this.card, answers, mayFound);
    if (step.action === 'become') return this.found(step.affiliation);
    if (step.action === 'wait') this.explainWait(step.reason);
    else {
      const admission = await this.registerThrough(step.members, { profile, clusterId: '', vacated: '' });
      if (admission !== null) return this.become({ ...admission, stage: Stage.member, charter: [] });
    }
    await this.pause(ROUND_MS);
  }

  private async found(affiliation: Affiliation): Promise<void> {
    await this.become(affiliation);
    if (affiliation.charter.length === 1) this.probationEndsAtMs = this.shard.clock.monotonic() + PROBATION_MS;
  }

  /** Nobody hears of the new standing before it is durable. */
  private become(affiliation: Affiliation): Promise<void> {
    this.saving = this.saving.then(async () => {
      if (this.shard.isStopping || this.affiliation.stage === Stage.disowned) return;
      await saveAffiliation(this.shard.disk, affiliation);
      this.affiliation = affiliation;
    });
    return this.saving;
  }

  private async keepStanding(): Promise<void> {
    const { shard, affiliation } = this;
    const { view, profile } = shard;
    const recorded = view.nodes.get(shard.nodeId);
    const hasController = reachableController(shard) !== NO_NODE;
    // A node that was removed or replaced may never be sent the command that says so.
    const isInDoubt =
      !hasController || !recorded || !isUnchanged(recorded, profile) || recorded.state === NodeState.draining;
    if (this.isRegistered && !isInDoubt) return;

    const ownName = nameOf(addressOf(profile));
    const former = this.toldAddress ?? addressOf(recorded ?? profile);
    // Of two processes with one directory, the one that the cluster is linked to stays.
    if (nameOf(former) !== ownName && !(this.isRegistered && hasController)) await this.checkForClone(former);
    const registration = { profile, clusterId: affiliation.clusterId, vacated: nameOf(former) };
    const admission = hasController
      ? this.accept(await submitOne(shard, RegisterNode, registration, REGISTER_TIMEOUT_MS))
      : await this.registerThrough(await this.findMembers(), registration);
    const listed = admission?.contacts.find(({ id }) => id === shard.nodeId)?.address;
    if (listed === undefined) return;
    this.toldAddress = nameOf(listed) === ownName ? null : listed;
    if (this.toldAddress === null) this.isRegistered = true;
    else if (nameOf(listed) !== nameOf(former)) await this.keepStanding();
  }

  private async checkForClone(address: Address): Promise<void> {
    const { profile } = this.shard;
    const { card } = await this.probe(address, NO_NODE);
    if (card?.profile.directoryId !== profile.directoryId || isSameAddress(card.profile, profile)) return;
    throw new OperatorError(
      `Node ${profile.id} is running at ${nameOf(address)}, and this data directory is a copy of its own. Start with an empty directory and another --node-id.`,
    );
  }

  /** The other members of this node's cluster that answer at the seeds' addresses or at their known ones. */
  private async findMembers(): Promise<Address[]> {
    const { seeds, nodeId } = this.shard;
    const known = this.roster.nodes.filter(({ id }) => id !== nodeId).map(({ address }) => address);
    const addresses = new Map([...seeds, ...known].map((address) => [nameOf(address), address]));
    const answers = await Promise.all([...addresses.values()].map((address) => this.probe(address, NO_NODE)));
    const own = answers.filter(
      ({ card }) => card?.clusterId === this.affiliation.clusterId && card.profile.id !== nodeId,
    );
    if (own.length === 0) this.checkSeeds(answers);
    return own.map(({ address }) => address);
  }

  private checkSeeds(answers: readonly Answer[]): void {
    const seeds = new Set(this.shard.seeds.map(nameOf));
    checkCompany(
      this.card,
      answers.filter(({ address }) => seeds.has(nameOf(address))),
      this.roster.nodes,
    );
  }

  private async registerThrough(members: readonly Address[], registration: Registration): Promise<Admission | null> {
    const { peers, random } = this.shard;
    const member = members[Math.floor(random() * members.length)];
    const submission = { items: [registration], validateOnly: false, timeoutMs: REGISTER_TIMEOUT_MS };
    const verdict =
      member && (await peers.visit(member, RegisterNode.call, submission, REGISTER_TIMEOUT_MS + PROBE_TIMEOUT_MS));
    return this.accept(verdict?.results[0]);
  }

  private accept(result: Result<Admission> | undefined): Admission | null {
    if (result?.value) return result.value;
    if (result !== undefined && !TRANSIENT.includes(result.errorCode))
      throw new OperatorError(result.errorMessage ?? '');
    if (!this.isRegistered) this.explainWait(result?.errorMessage ?? 'no other member answers');
    return null;
  }

  /** Calls on missing nodes, so that one that has lost its disk joins this cluster and does not found another. */
  private async patrol(): Promise<void> {
    const { shard, roster } = this;
    let needsSeeds = shard.seeds.length === 0;
    while (!shard.isStopping) {
      const others = roster.nodes.filter(({ id }) => id !== shard.nodeId);
      if (needsSeeds && others.length > 0) {
        needsSeeds = false;
        const seeds = others.slice(0, 2).map(({ address }) => nameOf(address));
        shard.logger.warn(`Start this node with --seeds ${seeds} from now on, so that it rejoins if it loses its disk`);
      }
      for (const { address, id } of others) if (!roster.isLinked(id)) void this.probe(address, id);
      // A cluster of one always has its controller, so nothing else would look at its seeds.
      if (others.length === 0 && shard.seeds.length > 0) await this.findMembers();
      await this.pause(PATROL_MS);
    }
  }

  private async probe(address: Address, sought: number): Promise<Answer> {
    const card = await this.shard.peers.visit(address, Probe, { card: this.card, sought }, PROBE_TIMEOUT_MS);
    if (card !== null) this.meet(card, NO_NODE);
    return { address, card };
  }

  private meet(card: Card, sought: number): void {
    const { shard } = this;
    if (!isMember(card)) return;
    if (card.clusterId === this.affiliation.clusterId)
      this.roster.sight(card.profile.directoryId, addressOf(card.profile));
    else if (sought === shard.nodeId) {
      this.claimant = card;
      if (shard.clock.monotonic() < this.probationEndsAtMs) this.launch(() => this.withdraw());
    }
  }

  private async withdraw(): Promise<void> {
    this.probationEndsAtMs = -Infinity;
    await this.become({ ...this.affiliation, stage: Stage.disowned });
    throw this.disownment();
  }

  private disownment(): OperatorError {
    const seed = this.claimant === null ? 'naming one of its members' : nameOf(addressOf(this.claimant.profile));
    return new OperatorError(
      `A running cluster has its node ${this.shard.nodeId} at this address, so this node must not found another. Empty the data directory, then rejoin with --seeds ${seed}, or use another --rpc-port.`,
    );
  }

  private explainWait(reason: string): void {
    if (reason === this.loggedReason || this.shard.clock.monotonic() - this.listeningSinceMs < PATIENCE_MS) return;
    this.loggedReason = reason;
    this.shard.logger.warn(`Waiting for the cluster: ${reason}`);
  }

  private pause(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.shard.isStopping) return resolve();
      const timer = this.shard.clock.after(delayMs, () => {
        this.pauses.delete(timer);
        resolve();
      });
      this.pauses.set(timer, resolve);
    });
  }
}
