/** One broker, from its first thread to its last file handle. The command line and the embedding API both run this. */

import { type Logger, pino } from 'pino';
import { systemClock } from '../../ipc/clock.js';
import { type NodeProfile, ViewChanged } from '../../ipc/cluster/changes.js';
import { ClusterView } from '../../ipc/cluster/view.js';
import { FORMAT_VERSION } from '../../ipc/codec/compile.js';
import { OperatorError } from '../../ipc/errors.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import type { ShardThreads } from '../../shards/entry.js';
import { AwaitBucket } from '../../shards/messages/archive.js';
import { AskGateway, NO_ANSWER } from '../../shards/messages/relay.js';
import type { ServingNode } from '../admin/route.js';
import { startAdminServer } from '../admin/server.js';
import { statisticsOf } from '../admin/statistics/gather.js';
import { formatAddress, isWildcard } from '../config/address.js';
import type { NodeConfig } from '../config/node-config.js';
import { Gateway } from '../gateway/gateway.js';
import { Hub } from '../gateway/hub.js';
import { Router } from '../gateway/router.js';
import type { Broker } from '../kafka/broker.js';
import { features, handlers } from '../kafka/index.js';
import { ensureFirstUser } from '../security/first-user.js';
import { Security } from '../security/security.js';
import { lockDirectory } from './lock.js';
import type { MemoryPlan } from './memory.js';
import { createDataDirectory, type NodeFile, recordStart } from './node-file.js';
import { whenReady } from './readiness.js';
import type { NodeTls } from './tls.js';

/** Where a node listens, with free ports resolved. */
export interface Endpoints {
  readonly nodeId: number;
  /** HOST:PORT, for clients. */
  readonly bootstrap: string;
  readonly port: number;
  readonly adminPort: number;
  readonly adminUrl: string;
  readonly rpcPort: number;
}

export class Node {
  /** Its `node` field is added once the data directory has said which node this is. */
  logger: Logger;
  broker: Broker | undefined;
  /** What `stop` undoes, last first. */
  private readonly cleanUps: (() => unknown)[] = [];
  private serving: ServingNode | null = null;
  private gateway: Gateway | undefined;
  private state: 'starting' | 'recovered' | 'ready' | 'stopping' = 'starting';
  private stopped: Promise<void> | undefined;

  constructor(
    private readonly config: NodeConfig,
    private readonly memory: MemoryPlan,
    private readonly threads: ShardThreads,
    writeLog: (line: string) => void,
  ) {
    this.logger = pino({ level: config.logLevel, base: null }, { write: writeLog });
  }

  /** Resolves once clients are served, which a node that founds or joins a cluster may wait long for. */
  async start(): Promise<Endpoints> {
    const { config, threads, memory } = this;
    const { settings, security } = config;
    const tls = security.tls === null ? null : new (await import('./tls.js')).NodeTls(security.tls);
    const gateway = await Gateway.listen(config.host, config.port);
    this.gateway = gateway;
    const file = await this.openDirectory();
    const { nodeId } = file;
    this.logger = this.logger.child({ node: nodeId });

    const broker = this.createBroker(nodeId);
    this.broker = broker;
    const profile = this.describe(file, gateway.port);
    const adminPort = await this.startAdmin(broker, profile, tls);
    if (tls !== null) this.cleanUps.push(tls.protect(gateway, threads, this.logger));

    await threads.start({
      profile,
      settings,
      generation: file.generation,
      dataDirectory: config.dataDirectory,
      rpc: { host: security.rpcBindHost, port: config.rpcPort },
      seeds: config.seeds,
      tls: tls?.certificates ?? null,
      clusterSecret: security.clusterSecret,
      memoryBytes: memory.shardBytes,
      logLevel: config.logLevel,
      tiering: config.tiering,
    });
    this.advanceTo('recovered');
    if (config.tiering !== null) await this.awaitBucket();
    await whenReady(broker.view, profile);
    await ensureFirstUser(broker, config);
    this.advanceTo('ready');
    const hub = new Hub(broker, new Router(handlers, features), memory.incomingBytes);
    this.serving = { broker, statistics: statisticsOf(hub, threads) };
    gateway.serve(hub, memory.unreadBytes);
    const adminAddress = formatAddress({ host: isWildcard(config.host) ? profile.host : config.host, port: adminPort });
    const adminUrl = `${tls === null ? 'http' : 'https'}://${adminAddress}`;
    return {
      nodeId,
      bootstrap: formatAddress(profile),
      port: gateway.port,
      adminPort,
      adminUrl,
      rpcPort: threads.rpcPort,
    };
  }

  /** May be called at any time after `start`, and must be called if that fails. */
  stop(): Promise<void> {
    this.stopped ??= this.stopOnce();
    return this.stopped;
  }

  private async stopOnce(): Promise<void> {
    const hasRecovered = this.state !== 'starting';
    this.state = 'stopping';
    if (hasRecovered) await this.threads.retire();
    await this.gateway?.close();
    if (hasRecovered) await this.threads.stop();
    await this.threads.close();
    for (const cleanUp of this.cleanUps.toReversed()) await cleanUp();
  }

  private async awaitBucket(): Promise<void> {
    const { problem } = await this.threads.of(CONTROLLER_GROUP).ask(AwaitBucket, {});
    if (problem !== null) throw new OperatorError(problem);
  }

  private advanceTo(state: 'recovered' | 'ready'): void {
    if (this.state === 'stopping') throw new OperatorError('The node was stopped before it was ready.');
    this.state = state;
  }

  private async openDirectory(): Promise<NodeFile> {
    const { dataDirectory, nodeId } = this.config;
    try {
      createDataDirectory(dataDirectory);
      this.cleanUps.push((await lockDirectory(dataDirectory)).release);
      return recordStart(dataDirectory, nodeId);
    } catch (error) {
      const { syscall, message } = error as NodeJS.ErrnoException;
      if (syscall === undefined) throw error;
      throw new OperatorError(
        `Cannot use the data directory: ${message}. Fix that, or choose another with --data-dir.`,
      );
    }
  }

  private whileReady(): ServingNode | null {
    return this.state === 'ready' ? this.serving : null;
  }

  private createBroker(nodeId: number): Broker {
    const { config, threads, logger } = this;
    const { settings } = config;
    const { pool } = threads;
    const view = new ClusterView(nodeId, settings);
    threads.handlers.onNotice(ViewChanged, (changes) => view.apply(changes));
    const security = new Security(config.security, view, pool, systemClock);
    threads.handlers.onCall(AskGateway, async (question) => {
      const self = this.whileReady();
      return self === null ? NO_ANSWER : (await import('../console/answers.js')).answer(self, question);
    });
    return { nodeId, view, settings, shards: threads, pool, security, clock: systemClock, logger };
  }

  private describe({ nodeId, directoryId }: NodeFile, boundPort: number): NodeProfile {
    const { advertise, rpcHost, rpcPort, shards, rack } = this.config;
    return {
      id: nodeId,
      directoryId,
      host: advertise.host,
      port: advertise.port || boundPort,
      rpcHost,
      rpcPort,
      shardCount: shards,
      rack,
      formatVersion: FORMAT_VERSION,
    };
  }

  private async startAdmin(broker: Broker, profile: NodeProfile, tls: NodeTls | null): Promise<number> {
    const admin = await startAdminServer({
      host: this.config.host,
      port: this.config.adminPort,
      hostNames: [profile.host, profile.rpcHost],
      logger: this.logger,
      services: {
        isReady: () => this.state === 'ready',
        node: () => this.whileReady(),
      },
      authenticate: (request) => broker.security.authenticateHttp(request),
      takesPassword: (request) => broker.security.takesHttpPassword(request),
      createServer: tls?.createAdminServer,
    });
    this.cleanUps.push(admin.close);
    return admin.port;
  }
}
