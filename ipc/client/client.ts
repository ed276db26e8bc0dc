import { setTimeout as sleep } from 'node:timers/promises';
import { formatAddress } from '../address.js';
import { OperatorError } from '../errors.js';
import { FindCoordinator } from '../kafka/apis/find-coordinator.js';
import { Metadata } from '../kafka/apis/metadata.js';
import { ErrorCode } from '../kafka/error-codes.js';
import type { Address } from '../links/network.js';
import { parseBootstrap } from './bootstrap.js';
import { type AnyApi, Connection, type ConnectionOptions, type Request, type Response } from './connection.js';
import { ConnectionError, check, checkKnown, firstError, isPassing, KafkaError } from './errors.js';

export interface ClientOptions extends ConnectionOptions {
  /** HOST:PORT, or several with commas. */
  readonly bootstrap: string;
  /** How long to keep trying through elections and lost connections. */
  readonly retryMs?: number;
}

export type Channel = Pick<Connection, 'address' | 'call' | 'supports' | 'close' | 'closed'>;

export type ClusterMetadata = Response<typeof Metadata>;
export type TopicMetadata = ClusterMetadata['topics'][number] & { name: string };

export const CoordinatorType = { group: 0, transaction: 1 } as const;
export type CoordinatorKind = keyof typeof CoordinatorType;

const DEFAULT_RETRY_MS = 30_000;
const FIRST_PAUSE_MS = 5;
const LONGEST_PAUSE_MS = 100;
const LAST_SINGLE_KEY_VERSION = 3;

/**
 * A cluster as one peer: finds leaders and coordinators, and tries again while they move. The `call...` methods
 * return the response with any lasting error codes still in it; `check` turns those into exceptions.
 */
export class Client {
  private readonly seeds: Address[];
  private readonly connections = new Map<string, Promise<Channel>>();
  private readonly topics = new Map<string, TopicMetadata>();
  private readonly coordinators = new Map<string, Address>();
  private nodes = new Map<number, Address>();
  private preferred = 0;
  private closed = false;

  constructor(readonly options: ClientOptions) {
    this.seeds = parseBootstrap(options.bootstrap);
  }

  /** Asks any node. */
  call<A extends AnyApi>(api: A, request: Request<A>): Promise<Response<A>> {
    return this.callVia(() => this.anyNode(), api, request);
  }

  callLeader<A extends AnyApi>(topic: string, partition: number, api: A, request: Request<A>): Promise<Response<A>> {
    return this.callVia(() => this.leader(topic, partition), api, request);
  }

  callCoordinator<A extends AnyApi>(
    kind: CoordinatorKind,
    key: string,
    api: A,
    request: Request<A>,
  ): Promise<Response<A>> {
    return this.callVia(() => this.coordinator(kind, key), api, request);
  }

  /** Repeats `attempt` while it throws passing errors, forgetting all routes each time. */
  async retry<T>(attempt: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + (this.options.retryMs ?? DEFAULT_RETRY_MS);
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!isPassing(error) || this.closed || performance.now() > deadline) throw error;
      }
      this.topics.clear();
      this.coordinators.clear();
      await sleep(pauseMs);
    }
  }

  /** Fresh metadata, of every topic if `names` is null. It never creates a topic. */
  async metadata(names: readonly string[] | null): Promise<ClusterMetadata> {
    const topics = names?.map((name) => ({ name })) ?? null;
    const metadata = await (await this.anyNode()).call(Metadata, { topics, allowAutoTopicCreation: false });
    this.nodes = new Map(metadata.brokers.map((broker) => [broker.nodeId, broker]));
    for (const { name, partitions, ...topic } of metadata.topics) {
      partitions.sort((a, b) => a.partitionIndex - b.partitionIndex);
      if (name === null) continue;
      if (topic.errorCode === ErrorCode.none) this.topics.set(name, { ...topic, name, partitions });
      else this.topics.delete(name);
    }
    return metadata;
  }

  /** The topic as last seen, with its partitions in order. */
  async topic(name: string): Promise<TopicMetadata> {
    const errorCode = this.topics.has(name) ? ErrorCode.none : (await this.metadata([name])).topics[0]?.errorCode;
    const topic = this.topics.get(name);
    if (topic === undefined) throw new KafkaError(errorCode || ErrorCode.leaderNotAvailable, `topic "${name}"`);
    return topic;
  }

  /** The shared connection to the first known node that answers. */
  async anyNode(): Promise<Channel> {
    const addresses = [...this.seeds, ...this.nodes.values()];
    for (let tried = 1; ; tried++, this.preferred++) {
      try {
        return await this.shared(addresses[this.preferred % addresses.length] as Address);
      } catch (error) {
        if (!(error instanceof ConnectionError) || tried === addresses.length) throw error;
      }
    }
  }

  async node(nodeId: number): Promise<Channel> {
    if (!this.nodes.has(nodeId)) await this.metadata([]);
    const address = this.nodes.get(nodeId);
    if (address === undefined) throw new ConnectionError(`node ${nodeId} is not among the cluster's live nodes`);
    return this.shared(address);
  }

  async leader(topic: string, partition: number): Promise<Channel> {
    const leaderId = (await this.topic(topic)).partitions[partition]?.leaderId;
    const subject = `partition ${partition} of topic "${topic}"`;
    if (leaderId === undefined) throw new KafkaError(ErrorCode.unknownTopicOrPartition, subject);
    if (leaderId < 0) throw new KafkaError(ErrorCode.leaderNotAvailable, subject);
    return this.node(leaderId);
  }

  /** Runs `ask` once for each node that leads some of `partitions`, and throws the first error in any response. */
  async askLeaders<T>(
    topic: string,
    partitions: readonly number[],
    ask: (leader: Channel, partitions: number[], topic: TopicMetadata) => Promise<T>,
  ): Promise<T[]> {
    return this.retry(async () => {
      const metadata = await this.topic(topic);
      const led = await this.byLeader(topic, partitions);
      return checkKnown(await Promise.all([...led].map(([leader, indexes]) => ask(leader, indexes, metadata))));
    });
  }

  async byLeader(topic: string, partitions: readonly number[]): Promise<Map<Channel, number[]>> {
    const led = new Map<Channel, number[]>();
    for (const partition of partitions) {
      const leader = await this.leader(topic, partition);
      if (!led.get(leader)?.push(partition)) led.set(leader, [partition]);
    }
    return led;
  }

  async coordinator(kind: CoordinatorKind, key: string): Promise<Channel> {
    let address = this.coordinators.get(`${kind} ${key}`);
    if (address === undefined) {
      const request = { key, keyType: CoordinatorType[kind] };
      address = check(await (await this.anyNode()).call(FindCoordinator, request, LAST_SINGLE_KEY_VERSION));
      this.coordinators.set(`${kind} ${key}`, address);
    }
    return this.shared(address);
  }

  /** A connection of the caller's own, which the caller closes. */
  connect(address: Address): Promise<Connection> {
    return Connection.open(address, this.options);
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const opening of await Promise.allSettled(this.connections.values())) {
      if (opening.status === 'fulfilled') opening.value.close();
    }
  }

  /** The way to a node that all calls share. */
  protected open(address: Address): Promise<Channel> {
    return this.connect(address);
  }

  private callVia<A extends AnyApi>(route: () => Promise<Channel>, api: A, request: Request<A>): Promise<Response<A>> {
    return this.retry(async () => {
      const response = await (await route()).call(api, request);
      const error = firstError(response);
      if (error?.passing) throw error;
      return response;
    });
  }

  private shared(address: Address): Promise<Channel> {
    if (this.closed) throw new OperatorError('the client is closed');
    const key = formatAddress(address);
    let opening = this.connections.get(key);
    if (opening === undefined) {
      opening = this.open(address);
      this.connections.set(key, opening);
      // Whoever awaits `opening` is told of a failure. Here it only means that the next use dials again.
      const forget = (): boolean => this.connections.delete(key);
      opening.then((connection) => connection.closed()).then(forget, forget);
    }
    return opening;
  }
}
