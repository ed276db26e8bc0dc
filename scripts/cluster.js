// `npm run cluster`: three local nodes for trying Millrace. Further arguments go to every node.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { prettyFactory } from 'pino-pretty';

const BIN = fileURLToPath(new URL('../bin/millrace.cjs', import.meta.url));
const NODE_IDS = [0, 1, 2];
/** Each shard takes one port, counting up. */
const RPC_PORTS_PER_NODE = 100;

const command = new Command('npm run cluster --')
  .description('Run three nodes on this machine. Other flags of `millrace start` go to all of them.')
  .option('--data-dir <directory>', 'holds a directory for each node', 'data-cluster')
  .option('--port <port>', "the first node's Kafka port; the others follow", Number, 9092)
  .option('--admin-port <port>', "the first node's admin port; the others follow", Number, 9644)
  .option('--rpc-port <port>', `the first node's RPC port; the others are ${RPC_PORTS_PER_NODE} apart`, Number, 33145)
  .allowUnknownOption()
  .allowExcessArguments()
  .parse();
const { dataDir, port, adminPort, rpcPort } = command.opts();

const prettify = prettyFactory({ include: 'time,level', messageFormat: 'node {node}: {msg}', hideObject: true });
const rpcPortOf = (id) => rpcPort + id * RPC_PORTS_PER_NODE;
const ready = new Map();
const running = new Map(NODE_IDS.map((id) => [id, startNode(id)]));

function startNode(id) {
  const flags = {
    'node-id': id,
    'data-dir': join(dataDir, `node-${id}`),
    port: port + id,
    'admin-port': adminPort + id,
    'rpc-port': rpcPortOf(id),
    seeds: NODE_IDS.map((seed) => `127.0.0.1:${rpcPortOf(seed)}`).join(),
    shards: 1,
  };
  const own = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const commandLine = [BIN, 'start', ...own, ...command.args];
  const child = spawn(process.execPath, commandLine, { stdio: ['ignore', 'pipe', 'inherit'] });
  createInterface({ input: child.stdout }).on('line', (line) => onLog(id, line));
  child.on('close', (code, signal) => onExit(id, code, signal, commandLine));
  return child;
}

function onLog(id, line) {
  const entry = JSON.parse(line);
  // Text from a client must not steer the terminal.
  entry.msg = entry.msg?.replace(/\p{Cc}/gu, '?');
  process.stdout.write(prettify({ ...entry, node: id }));
  if (entry.bootstrap === undefined || ready.set(id, entry.bootstrap).size < NODE_IDS.length) return;
  console.log(`\nThe cluster is ready on ${NODE_IDS.map((each) => ready.get(each)).join()}. Ctrl-C stops it.`);
  console.log(`To watch a failover: kill -9 one of ${[...running.values()].map(({ pid }) => pid).join(', ')}\n`);
}

function onExit(id, code, signal, commandLine) {
  running.delete(id);
  if (signal !== null) console.log(`Node ${id} was killed. To bring it back: node ${commandLine.join(' ')}`);
  if (!code) return;
  process.exitCode = code;
  if (ready.size < NODE_IDS.length) stopAll();
}

function stopAll() {
  for (const child of running.values()) child.kill('SIGTERM');
}

process.on('SIGINT', stopAll).on('SIGTERM', stopAll);
