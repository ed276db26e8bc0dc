import type { Handler } from '../handler.js';
import { alterConfigs, incrementalAlterConfigs } from './alter-configs.js';
import { alterPartitionReassignments } from './alter-partition-reassignments.js';
import { createPartitions } from './create-partitions.js';
import { createTopics } from './create-topics.js';
import { deleteTopics } from './delete-topics.js';
import { describeCluster } from './describe-cluster.js';
import { describeConfigs } from './describe-configs.js';
import { describeTopicPartitions } from './describe-topic-partitions.js';
import { electLeaders } from './elect-leaders.js';
import { listPartitionReassignments } from './list-partition-reassignments.js';
import { manageCluster } from './manage-cluster.js';
import { metadata } from './metadata.js';
import { unregisterBroker } from './unregister-broker.js';

export const adminHandlers: readonly Handler[] = [
  metadata,
  createTopics,
  deleteTopics,
  createPartitions,
  describeTopicPartitions,
  describeConfigs,
  alterConfigs,
  incrementalAlterConfigs,
  describeCluster,
  electLeaders,
  alterPartitionReassignments,
  listPartitionReassignments,
  unregisterBroker,
  manageCluster,
];
