// What an operator does to a simulated cluster, and sees of it.
import { NodeState } from '#ipc/cluster/changes.js';
import { AlterPartitionReassignments } from '#ipc/kafka/apis/alter-partition-reassignments.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import { SimulatedConsumer } from '../simulation/consumer.js';
import { SimulatedProducer } from '../simulation/producer.js';

/** One request to one node, with time running until it is answered. */
export function ask(cluster, nodeId, api, request, options = {}) {
  return cluster.run(cluster.client.send(nodeId, api, request, { timeoutMs: 30_000, ...options }));
}

/** Resolves to the name of the partition's error code. */
export async function reassign(cluster, name, replicas, { partitionIndex = 0, through = 0, ...request } = {}) {
  const topics = [{ name, partitions: [{ partitionIndex, replicas }] }];
  const response = await ask(cluster, through, AlterPartitionReassignments, { topics, ...request });
  return errorName(response.responses[0].partitions[0].errorCode);
}

export async function write(cluster, topic, values, partition = 0) {
  const producer = await cluster.run(SimulatedProducer.create(cluster.client, topic, partition));
  await cluster.run(producer.send([producer.batch(values.map((value) => ({ value })))]));
}

export async function read(cluster, topic, partition = 0) {
  const records = await cluster.run(new SimulatedConsumer(cluster.client, topic, partition).readAll());
  return records.map(({ value }) => value.toString());
}

/** Node ids by partition, in order of preference. */
export function replicasOf(view, topic) {
  return view.topic(topic).partitions.map(({ replicas }) => replicas.map(({ node }) => node));
}

/** How often each of `nodes` occurs in `lists`. */
export function tally(lists, nodes) {
  return nodes.map((id) => lists.flat().filter((node) => node === id).length);
}

/** Runs until no node is being filled or emptied, and no partition is moving. */
export async function untilBalanced(cluster) {
  const isActive = ({ state }) => state === NodeState.active;
  const isStill = ({ reassignment }) => reassignment === null;
  const isBalanced = ({ nodes, partitions }) =>
    [...nodes.values()].every(isActive) && [...partitions.values()].every(isStill);
  await cluster.until(() => cluster.view !== undefined && isBalanced(cluster.view));
  await cluster.settle();
}

export async function startNode(cluster, node) {
  node.start();
  await cluster.until(() => node.isReady);
  return node;
}

/** Starts a node that should be turned away, and resolves to the error that stopped it. */
export async function refusalOf(cluster, node) {
  Object.assign(node, { toleratedFailure: /./, failure: null });
  node.start();
  await cluster.until(() => node.failure !== null, 30_000);
  return node.failure;
}
