import assert from 'node:assert';
import { CONTROLLER_GROUP } from '../placement.js';
import type { BrokerSettings } from '../settings/broker.js';
import type { Overrides } from '../settings/setting.js';
import { resolveTopicSettings, type TopicSettings } from '../settings/topic.js';
import {
  type Change,
  type ChangeOf,
  type ClusterNode,
  type Counters,
  type Leadership,
  type Member,
  NO_NODE,
  type Reassignment,
} from './changes.js';
import { type InternalTopic, isInternalTopic, partitionIndexFor } from './internal-topics.js';
import type { Table } from './table.js';

export type { ClusterNode, Leadership, Member };

/** Who should be in a Raft group. Its leader adds and promotes members first, and only then removes any. */
export interface Assignment {
  readonly group: number;
  /** The wanted voters, in order of preference. During a reassignment, the new and the old together. */
  readonly replicas: readonly Member[];
  /** Wanted as learners only: for the controller's group every other node, and for a partition none. */
  readonly learners: readonly Member[];
  /** No longer wanted, but they keep their replica, since their votes may be needed to remove them. */
  readonly leaving: readonly Member[];
  /** The nodes whose incarnation 0 made up the first voters. Never changes, so a late founder starts like the rest. */
  readonly founders: readonly number[];
  /** Starts at 0 and rises with each change, so that a leader can tell when its view is behind its own log. */
  readonly revision: number;
}

/** Topics and partitions keep their identity for life, and change in place. */
export interface Partition extends Assignment {
  readonly topic: Topic;
  readonly index: number;
  readonly reassignment: Reassignment | null;
}

export interface Topic {
  readonly id: string;
  readonly name: string;
  readonly internal: boolean;
  readonly partitions: readonly Partition[];
  readonly overrides: Overrides;
  readonly settings: TopicSettings;
}

/** What one `apply` touched. */
export interface ViewEvent {
  /** Groups that were created, deleted or reassigned, or whose topic's settings changed. */
  readonly groups: ReadonlySet<number>;
  /** Groups whose leadership changed. */
  readonly leaders: ReadonlySet<number>;
  /** Topics that were created, deleted, given partitions or reconfigured. */
  readonly topics: ReadonlySet<Topic>;
  /** Nodes whose record or liveness changed. */
  readonly nodes: ReadonlySet<number>;
  /** By name. */
  readonly tables: ReadonlySet<string>;
}

type Touched = { [Key in keyof ViewEvent]: ViewEvent[Key] extends ReadonlySet<infer Item> ? Set<Item> : never };
type Writable<T> = { -readonly [Key in keyof T]: T[Key] };
type StoredTopic = Writable<Topic> & { partitions: Partition[] };

const NOBODY: readonly Member[] = [];

export function toOverrides(list: readonly { name: string; value: string }[]): Overrides {
  return Object.fromEntries(list.map(({ name, value }) => [name, value]));
}

/** The cluster as one thread knows it. It changes only through `apply`. */
export class ClusterView {
  /** Empty until this node has heard from the controller. */
  clusterId = '';
  /** The newest format that every node reads, and so the one to write. */
  formatVersion = 1;
  counters: Counters = { nextGroup: 1, nextIncarnation: 1, nextProducerId: 0 };
  controller: Assignment = {
    group: CONTROLLER_GROUP,
    replicas: [],
    learners: [],
    leaving: [],
    founders: [],
    revision: 0,
  };

  private readonly nodeMap = new Map<number, ClusterNode>();
  private readonly byName = new Map<string, StoredTopic>();
  private readonly byId = new Map<string, StoredTopic>();
  private readonly byGroup = new Map<number, Partition>();
  private readonly overridesByNode = new Map<number, Overrides>();
  private readonly rowsByTable = new Map<string, Map<string, Buffer>>();
  private readonly leaders = new Map<number, Leadership>();
  private readonly alive = new Set<number>();
  private readonly listeners = new Set<(event: ViewEvent) => void>();
  /** Shared by every topic without overrides. */
  private plainSettings: TopicSettings | undefined;

  constructor(
    readonly nodeId: number,
    readonly settings: BrokerSettings,
  ) {}

  get nodes(): ReadonlyMap<number, ClusterNode> {
    return this.nodeMap;
  }

  /** By name. */
  get topics(): ReadonlyMap<string, Topic> {
    return this.byName;
  }

  /** By group. */
  get partitions(): ReadonlyMap<number, Partition> {
    return this.byGroup;
  }

  /** Broker settings changed while running, by node; NO_NODE holds those for all nodes. */
  get brokerOverrides(): ReadonlyMap<number, Overrides> {
    return this.overridesByNode;
  }

  get tables(): ReadonlyMap<string, ReadonlyMap<string, Buffer>> {
    return this.rowsByTable;
  }

  get leaderships(): ReadonlyMap<number, Leadership> {
    return this.leaders;
  }

  /** This node's broker settings, strongest first: changed for it, changed for all nodes, given at its start. */
  get layers(): readonly Overrides[] {
    const changed = [this.nodeId, NO_NODE].map((node) => this.overridesByNode.get(node) ?? {});
    return [...changed, this.settings.given];
  }

  topic(name: string): Topic | undefined {
    return this.byName.get(name);
  }

  topicById(id: string): Topic | undefined {
    return this.byId.get(id);
  }

  partition(group: number): Partition | undefined {
    return this.byGroup.get(group);
  }

  /** The partition that coordinates a group id or a transactional id. Undefined until the topic exists. */
  partitionFor(topic: InternalTopic, key: string): Partition | undefined {
    const partitions = this.byName.get(topic)?.partitions;
    return partitions?.[partitionIndexFor(key, partitions.length)];
  }

  assignment(group: number): Assignment | undefined {
    return group === CONTROLLER_GROUP ? this.controller : this.byGroup.get(group);
  }

  /** The member that `node` should host for a partition, wanted or leaving. */
  member(group: number, node: number = this.nodeId): Member | undefined {
    const partition = this.byGroup.get(group);
    const isOnNode = (member: Member): boolean => member.node === node;
    return partition?.replicas.find(isOnNode) ?? partition?.leaving.find(isOnNode);
  }

  /** Group ids are never reused, so this tells a deleted group from one that this view has yet to hear of. */
  isDeleted(group: number): boolean {
    return group < this.counters.nextGroup && this.assignment(group) === undefined;
  }

  leadership(group: number): Leadership | undefined {
    return this.leaders.get(group);
  }

  /** The node to send clients to: NO_NODE if the group's last known leader has stepped down or is out of reach. */
  leaderOf(group: number): number {
    const leader = this.leaders.get(group)?.leader ?? NO_NODE;
    return this.isAlive(leader) ? leader : NO_NODE;
  }

  /** Whether this node has a working link to `node`. */
  isAlive(node: number): boolean {
    return node === this.nodeId || (this.alive.has(node) && this.nodeMap.has(node));
  }

  /** Whether enough of a group's replicas can be reached for an election to be expected. */
  hasLiveMajority({ replicas }: Assignment): boolean {
    return 2 * replicas.filter(({ node }) => this.isAlive(node)).length > replicas.length;
  }

  row<Out, In>(table: Table<Out, In>, key: string): Out | undefined {
    const stored = this.rowsByTable.get(table.name)?.get(key);
    return stored === undefined ? undefined : table.decode(stored);
  }

  rowCount(table: { name: string }): number {
    return this.rowsByTable.get(table.name)?.size ?? 0;
  }

  *rows<Out, In>(table: Table<Out, In>): Iterable<[key: string, value: Out]> {
    for (const [key, stored] of this.rowsByTable.get(table.name) ?? []) yield [key, table.decode(stored)];
  }

  /** Listeners run after a whole list of changes, in the order in which they were added. The result removes this one. */
  onChange(listener: (event: ViewEvent) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  apply(changes: readonly Change[]): void {
    const touched: Touched = {
      groups: new Set(),
      leaders: new Set(),
      topics: new Set(),
      nodes: new Set(),
      tables: new Set(),
    };
    for (const change of changes) this.applyOne(change, touched);
    if (touched.groups.has(CONTROLLER_GROUP)) this.listControllerLearners();
    for (const listener of this.listeners) listener(touched);
  }

  private applyOne(change: Change, touched: Touched): void {
    switch (change.kind) {
      case 'cluster':
        this.clusterId = change.id;
        this.formatVersion = change.formatVersion;
        break;
      case 'counters':
        this.counters = change;
        break;
      case 'node':
      case 'nodeRemoved':
        if (change.kind === 'node') this.nodeMap.set(change.id, change);
        else this.nodeMap.delete(change.id);
        touched.nodes.add(change.id);
        touched.groups.add(CONTROLLER_GROUP);
        break;
      case 'controller':
        this.controller = { ...this.controller, ...change };
        touched.groups.add(CONTROLLER_GROUP);
        break;
      case 'topic':
        this.putTopic(change, touched);
        break;
      case 'topicRemoved':
        this.removeTopic(change.id, touched);
        break;
      case 'partition':
        this.putPartition(change, touched);
        break;
      case 'brokerOverrides':
        this.putBrokerOverrides(change, touched);
        break;
      case 'row':
        this.putRow(change);
        touched.tables.add(change.table);
        break;
      case 'leadership':
        // Announcements of different leaders can overtake each other, and those of a new group its creation.
        if (change.term < (this.leaders.get(change.group)?.term ?? 0) || this.isDeleted(change.group)) break;
        this.leaders.set(change.group, change);
        touched.leaders.add(change.group);
        break;
      case 'liveness':
        if (change.alive) this.alive.add(change.node);
        else this.alive.delete(change.node);
        touched.nodes.add(change.node);
        break;
    }
  }

  private listControllerLearners(): void {
    const learners = [...this.nodeMap.values()]
      .filter(({ id }) => !this.controller.replicas.some(({ node }) => node === id))
      .map(({ id, incarnation }) => ({ node: id, incarnation }));
    this.controller = { ...this.controller, learners };
  }

  private resolve(overrides: Overrides): TopicSettings {
    if (Object.keys(overrides).length > 0) return resolveTopicSettings(overrides, this.layers);
    this.plainSettings ??= resolveTopicSettings({}, this.layers);
    return this.plainSettings;
  }

  private touchTopic(topic: Topic, touched: Touched): void {
    touched.topics.add(topic);
    for (const { group } of topic.partitions) touched.groups.add(group);
  }

  private putTopic({ id, name, overrides: list }: ChangeOf<'topic'>, touched: Touched): void {
    const overrides = toOverrides(list);
    const values = { overrides, settings: this.resolve(overrides) };
    const topic = this.byId.get(id) ?? { id, name, internal: isInternalTopic(name), partitions: [], ...values };
    assert((this.byName.get(name) ?? topic) === topic, 'two topics have one name');
    this.byId.set(id, Object.assign(topic, values));
    this.byName.set(name, topic);
    this.touchTopic(topic, touched);
  }

  private removeTopic(id: string, touched: Touched): void {
    const topic = this.byId.get(id);
    if (topic === undefined) return;
    this.byId.delete(id);
    this.byName.delete(topic.name);
    for (const { group } of topic.partitions) {
      this.byGroup.delete(group);
      this.leaders.delete(group);
    }
    this.touchTopic(topic, touched);
  }

  private putPartition(change: ChangeOf<'partition'>, touched: Touched): void {
    const { index, group, replicas, founders, revision, reassignment } = change;
    const topic = this.byId.get(change.topicId);
    assert(topic !== undefined && index <= topic.partitions.length, 'a partition is out of place');
    const leaving = change.leaving.length === 0 ? NOBODY : change.leaving;
    const partition = { topic, index, group, replicas, learners: NOBODY, leaving, founders, revision, reassignment };
    const existing = topic.partitions[index];
    touched.groups.add(group);
    if (existing === undefined) {
      topic.partitions.push(partition);
      this.byGroup.set(group, partition);
      touched.topics.add(topic);
    } else {
      assert(existing.group === group, 'a partition changed its group');
      Object.assign(existing, partition);
    }
  }

  private putBrokerOverrides({ node, overrides }: ChangeOf<'brokerOverrides'>, touched: Touched): void {
    if (overrides.length === 0) this.overridesByNode.delete(node);
    else this.overridesByNode.set(node, toOverrides(overrides));
    if (node !== this.nodeId && node !== NO_NODE) return;
    this.plainSettings = undefined;
    for (const topic of this.byId.values()) {
      topic.settings = this.resolve(topic.overrides);
      this.touchTopic(topic, touched);
    }
  }

  private putRow({ table, key, value }: ChangeOf<'row'>): void {
    const rows = this.rowsByTable.get(table) ?? new Map<string, Buffer>();
    this.rowsByTable.set(table, rows);
    if (value === null) rows.delete(key);
    else rows.set(key, value);
  }
}
