/** Values of Kafka's settings, by name. */
export type Settings = Readonly<Record<string, string | number | boolean>>;

export interface TopicOptions {
  readonly name: string;
  /** Defaults to the `num.partitions` setting, which is 1. */
  readonly partitions?: number;
  /** Defaults to the number of nodes, up to 3. */
  readonly replicationFactor?: number;
  /** Topic settings, such as `{ 'cleanup.policy': 'compact' }`. */
  readonly settings?: Settings;
}

/** What a cluster and a single broker both take. Most are the flags of `millrace start`, in camelCase. */
export interface CommonOptions {
  /** Created before the start resolves, unless they exist. */
  readonly topics?: readonly (string | TopicOptions)[];
  /** Broker settings, such as `{ 'auto.create.topics.enable': false }`. */
  readonly settings?: Settings;
  /** Kept after `close`. Without it, the data is in a temporary directory, which `close` removes. */
  readonly dataDir?: string;
  /** Threads that hold partitions. Defaults to 1. */
  readonly shards?: number;
  /** Bytes, or a size such as `'1GiB'`. Defaults to 128 MiB a shard. */
  readonly memory?: number | string;
  /** The log goes to standard output. Defaults to `'error'`. */
  readonly logLevel?: 'trace' | 'debug' | 'info' | 'warn' | 'error' | 'fatal' | 'silent';
  /** A `.properties` file. */
  readonly config?: string;
  readonly auth?: 'none' | 'scram';
  readonly superuser?: string;
  readonly superuserPassword?: string;
  /** Paths of PEM files. */
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsCa?: string;
  readonly clusterSecretFile?: string;
  /** Such as `s3://BUCKET/PREFIX` or `file:///DIRECTORY`. */
  readonly tieredStorage?: string;
  /** On an empty directory, brings back what `tieredStorage` holds. */
  readonly restore?: boolean;
}

export interface BrokerOptions extends CommonOptions {
  /** Defaults to 127.0.0.1. */
  readonly host?: string;
  /** Each port defaults to a free one. */
  readonly port?: number;
  readonly adminPort?: number;
  readonly rpcPort?: number;
  /** `HOST` or `HOST:PORT`, where clients are told to connect. */
  readonly advertise?: string;
  /** Needed for a `host` other than loopback, unless clients log in. */
  readonly allowAnonymous?: boolean;
  readonly nodeId?: number;
  readonly rack?: string;
  /** RPC addresses of a cluster to found or join, separated by commas. */
  readonly seeds?: string;
}

export interface ClusterOptions extends CommonOptions {
  /** Defaults to 3. Node `i` keeps its data in the folder `node-i` of `dataDir`. */
  readonly nodes?: number;
}

export interface Broker {
  /** `HOST:PORT`, for Kafka clients. It stays the same across restarts. */
  readonly bootstrap: string;
  readonly port: number;
  /** Where readiness, metrics and the web console are served. */
  readonly adminUrl: string;
  readonly rpcPort: number;
  readonly nodeId: number;
  readonly dataDir: string;
  /** Creates those that do not exist, and resolves once all their partitions have a leader. */
  createTopics(topics: readonly (string | TopicOptions)[]): Promise<void>;
  /** Hands leadership to other nodes and stops. The data stays. */
  stop(): Promise<void>;
  /** Stops at once, as in a crash. The data stays. */
  kill(): Promise<void>;
  /** Stops if it is running, then starts on the same ports and data. */
  restart(): Promise<void>;
  /** Stops for good, and leaves no handle or temporary file behind. */
  close(): Promise<void>;
}

export interface Cluster {
  /** Every node's `HOST:PORT`, separated by commas. */
  readonly bootstrap: string;
  /** The same as a list, as kafkajs takes it. */
  readonly brokers: string[];
  /** By node id. */
  readonly nodes: readonly Broker[];
  close(): Promise<void>;
}

/** Starts a broker on threads of its own. It resolves when clients can use it. */
export declare function startBroker(options?: BrokerOptions): Promise<Broker>;

/** Starts a replicated cluster on loopback. It resolves when all its nodes know each other. */
export declare function startCluster(options?: ClusterOptions): Promise<Cluster>;
