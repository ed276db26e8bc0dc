// What each Kafka API and admin route demands. access.test.js fails for any that is served and missing here.
import { ClusterAction } from '#ipc/kafka/apis/manage-cluster.js';
import { buildBatch } from '#ipc/records/build.js';

const ON_CLUSTER = (operation) => [operation, 'cluster'];
const partitions = [{ partitionIndex: 0 }];
const MATCH_ALL = { resourceTypeFilter: 1, patternTypeFilter: 1, operation: 1, permissionType: 1 };
const records = buildBatch({ records: [{ value: 'v' }], timestamp: 1000 });

/** Served before a login. */
export const OPEN_APIS = ['ApiVersions', 'SaslHandshake', 'SaslAuthenticate'];

/**
 * By API, one or more cases: a request for the resources in `it`, then each permission that it needs, as
 * `[operation, resource type]`. A case that lists resources names in `shows` the one that only a permitted user sees.
 */
export const API_CASES = {
  Produce: [
    {
      request: (it) => ({
        topicData: [{ name: it.topic, topicId: it.topicId, partitionData: [{ index: 0, records }] }],
      }),
      needs: [['write', 'topic']],
      since: 3,
    },
    {
      request: (it) => ({
        transactionalId: it.transactionalId,
        topicData: [{ name: it.topic, topicId: it.topicId, partitionData: [{ index: 0, records }] }],
      }),
      needs: [
        ['write', 'transactionalId'],
        ['write', 'topic'],
      ],
      since: 3,
    },
  ],
  Fetch: [
    {
      request: (it) => ({
        maxWaitMs: 0,
        topics: [{ topic: it.topic, topicId: it.topicId, partitions: [{ partitionMaxBytes: 1000 }] }],
      }),
      needs: [['read', 'topic']],
    },
  ],
  ListOffsets: [
    {
      request: (it) => ({ topics: [{ name: it.topic, partitions: [{ timestamp: -1 }] }] }),
      needs: [['describe', 'topic']],
    },
  ],
  OffsetForLeaderEpoch: [
    { request: (it) => ({ topics: [{ topic: it.topic, partitions: [{}] }] }), needs: [['describe', 'topic']] },
  ],
  DescribeProducers: [
    { request: (it) => ({ topics: [{ name: it.topic, partitionIndexes: [0] }] }), needs: [['read', 'topic']] },
  ],
  DeleteRecords: [{ request: (it) => ({ topics: [{ name: it.topic, partitions }] }), needs: [['delete', 'topic']] }],
  DescribeLogDirs: [{ request: () => ({ topics: null }), needs: [ON_CLUSTER('describe')], shows: 'topic' }],

  Metadata: [
    { request: (it) => ({ topics: [{ name: it.topic }] }), needs: [['describe', 'topic']] },
    { request: () => ({ topics: null }), needs: [['describe', 'topic']], shows: 'topic' },
  ],
  DescribeTopicPartitions: [
    { request: (it) => ({ topics: [{ name: it.topic }] }), needs: [['describe', 'topic']] },
    { request: () => ({ topics: [] }), needs: [['describe', 'topic']], shows: 'topic' },
  ],
  DescribeCluster: [{ request: () => ({}), needs: [] }],
  CreateTopics: [
    {
      request: (it) => ({ topics: [{ name: it.topic, numPartitions: 1, replicationFactor: 1 }] }),
      needs: [['create', 'topic']],
    },
  ],
  CreatePartitions: [
    { request: (it) => ({ topics: [{ name: it.topic, count: 2 }], validateOnly: true }), needs: [['alter', 'topic']] },
  ],
  DescribeConfigs: [
    {
      request: (it) => ({ resources: [{ resourceType: 2, resourceName: it.topic }] }),
      needs: [['describeConfigs', 'topic']],
    },
    {
      request: () => ({ resources: [{ resourceType: 4, resourceName: '0' }] }),
      needs: [ON_CLUSTER('describeConfigs')],
    },
  ],
  ...Object.fromEntries(
    ['AlterConfigs', 'IncrementalAlterConfigs'].map((name) => [
      name,
      [
        {
          request: (it) => ({ resources: [{ resourceType: 2, resourceName: it.topic }] }),
          needs: [['alterConfigs', 'topic']],
        },
        {
          request: () => ({ resources: [{ resourceType: 4, resourceName: '' }] }),
          needs: [ON_CLUSTER('alterConfigs')],
        },
      ],
    ]),
  ),
  ElectLeaders: [
    { request: (it) => ({ topicPartitions: [{ topic: it.topic, partitions: [0] }] }), needs: [ON_CLUSTER('alter')] },
  ],
  AlterPartitionReassignments: [
    {
      request: (it) => ({ topics: [{ name: it.topic, partitions: [{ replicas: [0] }] }] }),
      needs: [ON_CLUSTER('alter')],
    },
  ],
  ListPartitionReassignments: [{ request: () => ({}), needs: [ON_CLUSTER('describe')] }],
  UnregisterBroker: [{ request: () => ({ brokerId: 99 }), needs: [ON_CLUSTER('alter')] }],
  ManageCluster: [
    { request: () => ({ action: ClusterAction.status }), needs: [ON_CLUSTER('describe')] },
    { request: () => ({ action: ClusterAction.rebalance }), needs: [ON_CLUSTER('alter')] },
  ],

  FindCoordinator: [
    { request: (it) => ({ key: it.group, coordinatorKeys: [it.group] }), needs: [['describe', 'group']] },
    {
      request: (it) => ({ keyType: 1, key: it.transactionalId, coordinatorKeys: [it.transactionalId] }),
      needs: [['describe', 'transactionalId']],
      since: 1,
    },
  ],
  ...Object.fromEntries(
    ['JoinGroup', 'SyncGroup', 'Heartbeat', 'LeaveGroup'].map((name) => [
      name,
      [
        {
          request: (it) => ({ groupId: it.group, memberId: 'm', sessionTimeoutMs: 10_000 }),
          needs: [['read', 'group']],
        },
      ],
    ]),
  ),
  OffsetCommit: [
    {
      request: (it) => ({ groupId: it.group, topics: [{ name: it.topic, topicId: it.topicId, partitions }] }),
      needs: [
        ['read', 'group'],
        ['read', 'topic'],
      ],
    },
  ],
  OffsetFetch: [
    {
      request(it) {
        const asked = { groupId: it.group, topics: [{ name: it.topic, topicId: it.topicId, partitionIndexes: [0] }] };
        return { ...asked, groups: [asked] };
      },
      needs: [
        ['describe', 'group'],
        ['describe', 'topic'],
      ],
    },
    {
      request: (it) => ({ groupId: it.group, topics: null, groups: [{ groupId: it.group, topics: null }] }),
      given: [['describe', 'group']],
      needs: [['describe', 'topic']],
      shows: 'topic',
      since: 2,
      until: 9,
    },
  ],
  DescribeGroups: [{ request: (it) => ({ groups: [it.group] }), needs: [['describe', 'group']] }],
  ListGroups: [{ request: () => ({}), needs: [['describe', 'group']], shows: 'group' }],
  ConsumerGroupDescribe: [{ request: (it) => ({ groupIds: [it.group] }), needs: [['describe', 'group']] }],
  ConsumerGroupHeartbeat: [
    {
      request: (it) => ({ groupId: it.group, memberId: 'm', memberEpoch: 5, subscribedTopicNames: [it.topic] }),
      needs: [
        ['read', 'group'],
        ['describe', 'topic'],
      ],
    },
  ],
  OffsetDelete: [
    {
      request: (it) => ({ groupId: it.group, topics: [{ name: it.topic, partitions }] }),
      needs: [
        ['delete', 'group'],
        ['read', 'topic'],
      ],
    },
  ],
  DeleteGroups: [{ request: (it) => ({ groupsNames: [it.group] }), needs: [['delete', 'group']] }],

  InitProducerId: [
    { request: () => ({ transactionalId: null }), needs: [['write', 'topic']] },
    {
      request: (it) => ({ transactionalId: it.transactionalId, transactionTimeoutMs: 10_000 }),
      needs: [['write', 'transactionalId']],
    },
  ],
  AddPartitionsToTxn: [
    {
      request: (it) => ({
        v3AndBelowTransactionalId: it.transactionalId,
        v3AndBelowTopics: [{ name: it.topic, partitions: [0] }],
      }),
      needs: [
        ['write', 'transactionalId'],
        ['write', 'topic'],
      ],
      until: 3,
    },
    {
      request: (it) => ({ transactions: [{ transactionalId: it.transactionalId }] }),
      needs: [ON_CLUSTER('clusterAction')],
      since: 4,
    },
  ],
  AddOffsetsToTxn: [
    {
      request: (it) => ({ transactionalId: it.transactionalId, groupId: it.group }),
      needs: [
        ['write', 'transactionalId'],
        ['read', 'group'],
      ],
    },
  ],
  TxnOffsetCommit: [
    {
      request: (it) => ({
        transactionalId: it.transactionalId,
        groupId: it.group,
        topics: [{ name: it.topic, partitions }],
      }),
      needs: [
        ['write', 'transactionalId'],
        ['read', 'group'],
        ['read', 'topic'],
      ],
    },
  ],
  EndTxn: [{ request: (it) => ({ transactionalId: it.transactionalId }), needs: [['write', 'transactionalId']] }],
  DescribeTransactions: [
    { request: (it) => ({ transactionalIds: [it.transactionalId] }), needs: [['describe', 'transactionalId']] },
  ],
  ListTransactions: [{ request: () => ({}), needs: [['describe', 'transactionalId']], shows: 'transactionalId' }],

  DescribeAcls: [{ request: () => MATCH_ALL, needs: [ON_CLUSTER('describe')] }],
  CreateAcls: [{ request: () => ({ creations: [{}] }), needs: [ON_CLUSTER('alter')] }],
  DeleteAcls: [
    { request: () => ({ filters: [{ ...MATCH_ALL, principalFilter: 'User:none' }] }), needs: [ON_CLUSTER('alter')] },
  ],
  DescribeUserScramCredentials: [{ request: () => ({}), needs: [ON_CLUSTER('describe')] }],
  AlterUserScramCredentials: [
    { request: () => ({ deletions: [{ name: 'none', mechanism: 1 }] }), needs: [ON_CLUSTER('alter')] },
  ],
  DescribeClientQuotas: [{ request: () => ({}), needs: [ON_CLUSTER('describeConfigs')] }],
  AlterClientQuotas: [
    { request: () => ({ entries: [{ entity: [{ entityType: 'user' }] }] }), needs: [ON_CLUSTER('alterConfigs')] },
  ],

  // Last, since the others use the topic.
  DeleteTopics: [
    { request: (it) => ({ topicNames: [it.topic], topics: [{ name: it.topic }] }), needs: [['delete', 'topic']] },
  ],
};

/** By method and path, in the same form. `request` gives the URL's path and, for a POST, a JSON body. */
export const ROUTE_CASES = {
  'GET /ready': { request: () => ['/ready'], isOpen: true },
  'GET /metrics': { request: () => ['/metrics'], needs: [ON_CLUSTER('describe')] },
  ...Object.fromEntries(
    ['/', '/console.js', '/console.css', '/icon.svg'].map((path) => [
      `GET ${path}`,
      { request: () => [path], needs: [] },
    ]),
  ),
  'GET /api/cluster': { request: () => ['/api/cluster'], needs: [ON_CLUSTER('describe')] },
  'GET /api/topics': { request: () => ['/api/topics'], needs: [['describe', 'topic']], shows: 'topic' },
  'GET /api/topic': { request: (it) => [`/api/topic?name=${it.topic}`], needs: [['describe', 'topic']] },
  'GET /api/records': { request: (it) => [`/api/records?name=${it.topic}`], needs: [['read', 'topic']] },
  'POST /api/records': {
    request: (it) => [`/api/records?name=${it.topic}`, { value: 'v' }],
    needs: [['write', 'topic']],
  },
  'GET /api/groups': { request: () => ['/api/groups'], needs: [['describe', 'group']], shows: 'group' },
  'GET /api/group': { request: (it) => [`/api/group?name=${it.group}`], needs: [['describe', 'group']] },
};
