import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client, type ClientOptions } from '../../ipc/client/client.js';
import { ConnectionError } from '../../ipc/client/errors.js';
import { OperatorError } from '../../ipc/errors.js';
import { Metadata } from '../../ipc/kafka/apis/metadata.js';
import { freePorts, LOOPBACK } from '../../src/node/ports.js';
import { type Command, NodeProcess } from './node-process.js';
import type { Cluster, ClusterPlan } from './target.js';

export const run = promisify(execFile);

export interface NodeLayout {
  readonly id: number;
  readonly directory: string;
  readonly port: number;
  readonly adminPort: number;
  /** The first of a run of ports for links between nodes. */
  readonly peerPort: number;
}

export interface Layout {
  readonly plan: ClusterPlan;
  readonly nodes: readonly NodeLayout[];
  /** Paths of PEM files, if the plan has TLS. */
  readonly certificate: { readonly cert: string; readonly key: string } | null;
}

/** How to run one kind of broker. */
export interface Launcher {
  readonly peerPorts: number;
  readonly authenticate?: ClientOptions['authenticate'];
  /** Prepares a node's directory, and gives the command that runs the node in the foreground. */
  prepare(node: NodeLayout, layout: Layout): Promise<Command>;
}

const READY_POLL_MS = 5;
const READY_TIMEOUT_MS = 180_000;
/** Long enough for the slowest recovery and failover that is measured. */
const RETRY_MS = 120_000;

async function selfSigned(directory: string): Promise<NonNullable<Layout['certificate']>> {
  const [cert, key] = [join(directory, 'cert.pem'), join(directory, 'key.pem')];
  const subject = ['-subj', '/CN=bench', '-addext', `subjectAltName=IP:${LOOPBACK}`];
  await run('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, '-out', cert, '-keyout', key]);
  return { cert, key };
}

/** Broker processes on loopback, with their data in a directory that goes when they do. */
export class LocalCluster implements Cluster {
  /** From starting the processes until each listed all the nodes. */
  startMs = 0;

  static async start(launcher: Launcher, plan: ClusterPlan, parent: string): Promise<LocalCluster> {
    const directory = await mkdtemp(resolve(parent, 'millrace-bench-'));
    let cluster: LocalCluster | undefined;
    try {
      const portsEach = 2 + launcher.peerPorts;
      const firstPort = await freePorts(plan.nodes * portsEach);
      const nodes = Array.from({ length: plan.nodes }, (_, id) => {
        const port = firstPort + id * portsEach;
        return { id, directory: join(directory, `node-${id}`), port, adminPort: port + 1, peerPort: port + 2 };
      });
      const layout = { plan, nodes, certificate: plan.tls ? await selfSigned(directory) : null };
      const processes: NodeProcess[] = [];
      for (const node of nodes) {
        await mkdir(node.directory);
        const command = await launcher.prepare(node, layout);
        processes.push(new NodeProcess(command, join(node.directory, 'output.log'), plan.openFilesLimit));
      }
      const client = new Client({
        bootstrap: nodes.map(({ port }) => `${LOOPBACK}:${port}`).join(),
        retryMs: RETRY_MS,
        requestTimeoutMs: RETRY_MS,
        tls: layout.certificate ? { ca: await readFile(layout.certificate.cert, 'utf8') } : undefined,
        authenticate: plan.authentication ? launcher.authenticate : undefined,
      });
      cluster = new LocalCluster(client, directory, nodes, processes);
      cluster.startMs = await cluster.launch();
      return cluster;
    } catch (error) {
      await cluster?.stop();
      await rm(directory, { recursive: true, force: true });
      throw error;
    }
  }

  private constructor(
    readonly client: Client,
    readonly directory: string,
    readonly nodes: readonly NodeLayout[],
    readonly processes: readonly NodeProcess[],
  ) {
    process.once('exit', this.abandon);
  }

  get pids(): number[] {
    return this.processes.flatMap(({ pid }) => pid ?? []);
  }

  /** Starts the nodes that are not running, and returns how many milliseconds they took to answer Metadata. */
  async launch(): Promise<number> {
    const started = performance.now();
    for (const node of this.processes) if (node.pid === undefined) node.start();
    for (const { port } of this.nodes) {
      while (!(await this.listsAllNodes(port))) {
        this.checkAlive();
        if (performance.now() - started > READY_TIMEOUT_MS)
          throw new OperatorError('the cluster did not start in time');
        await sleep(READY_POLL_MS);
      }
    }
    return performance.now() - started;
  }

  checkAlive(): void {
    for (const node of this.processes) node.checkAlive();
  }

  async kill(): Promise<void> {
    await Promise.all(this.processes.map((node) => node.kill()));
  }

  async stop(): Promise<void> {
    await this.kill();
    await this.client.close();
    await rm(this.directory, { recursive: true, force: true });
    process.off('exit', this.abandon);
  }

  /** The bench was interrupted, and can wait for nothing any more. */
  private readonly abandon = (): void => {
    void this.kill();
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  };

  private async listsAllNodes(port: number): Promise<boolean> {
    try {
      const connection = await this.client.connect({ host: LOOPBACK, port });
      const { brokers } = await connection.call(Metadata, { topics: [] }).finally(() => connection.close());
      return brokers.length === this.nodes.length;
    } catch (error) {
      if (error instanceof ConnectionError) return false;
      throw error;
    }
  }
}
