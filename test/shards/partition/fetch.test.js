import t from 'tap';
import { DeleteTopics } from '#ipc/kafka/apis/delete-topics.js';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { buildBatch } from '#ipc/records/build.js';
import { readRecords } from '#ipc/records/read.js';
import { ReadBatches } from '#shards/messages/partitions.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { onePartition, TOPIC } from '../../simulation/one-partition.js';

/** One node with three shards, spoken to in the newest versions, which know topics by id only. */
async function stage(partitions, settings) {
  const cluster = await SimulatedCluster.start({ shards: [3], settings });
  await cluster.run(cluster.createTopic(TOPIC, { partitions }));
  const { client, view } = cluster;
  const topicId = view.topic(TOPIC).id;
  const write = (index, bytes = 10) => {
    const records = buildBatch({ records: [{ value: Buffer.alloc(bytes) }] });
    return client.send(0, Produce, { topicData: [{ topicId, partitionData: [{ index, records }] }] }, { version: 13 });
  };
  const fetch = async (offsets, { partitionMaxBytes, ...request } = {}) => {
    const wanted = Object.entries(offsets).map(([index, fetchOffset]) => ({
      partition: +index,
      fetchOffset,
      partitionMaxBytes,
    }));
    const topics = [{ topicId, partitions: wanted }];
    const startMs = cluster.clock.monotonic();
    const response = await client.send(
      0,
      Fetch,
      { minBytes: 1, topics, ...request },
      { version: 18, timeoutMs: 60_000 },
    );
    const parts = response.responses.flatMap((topic) => topic.partitions);
    const filled = parts.filter(({ records }) => records.length > 0).map(({ partitionIndex }) => partitionIndex);
    return { ...response, parts, filled, simulatedMs: cluster.clock.monotonic() - startMs };
  };
  return { cluster, topicId, write, fetch, run: (promise) => cluster.run(promise) };
}

t.test('an empty, unknown or failing partition has empty records, never null', async (t) => {
  const { run, fetch } = await stage(2);
  const { parts } = await run(fetch({ 0: 0, 1: 5, 2: 0 }));
  t.same(
    parts.map(({ errorCode, records }) => [errorCode, records.length]),
    [0, ErrorCode.offsetOutOfRange, ErrorCode.unknownTopicOrPartition].map((errorCode) => [errorCode, 0]),
  );
});

t.test('only the first partition with records exceeds the limits, by one batch, whatever its shard', async (t) => {
  const { run, write, fetch } = await stage(100);
  for (let index = 1; index < 100; index++) await run(write(index, 5000));
  await run(write(1, 5000));
  const { filled, parts } = await run(fetch(Array(100).fill(0), { maxBytes: 1024, partitionMaxBytes: 1024 }));
  t.same(filled, [1]);
  t.equal(Math.floor(parts[1].records.length / 5000), 1);
});

t.test('a long poll ends when the shards together have minBytes, or else at its deadline', async (t) => {
  const { cluster, run, write, fetch } = await stage(6);
  const polls = [2500, 100_000].map((minBytes) => fetch(Array(6).fill(0), { minBytes, maxWaitMs: 10_000 }));
  for (const index of [0, 1, 2]) {
    await cluster.advance(1000);
    await run(write(index, 1000));
  }
  const [met, unmet] = await run(Promise.all(polls));
  t.same([met.filled, Math.floor(met.simulatedMs / 1000)], [[0, 1, 2], 3]);
  t.same([unmet.filled, Math.floor(unmet.simulatedMs / 1000)], [[0, 1, 2], 10]);
});

t.test('a backlog ends a long poll at once, although whole batches fall short of minBytes', async (t) => {
  const { run, write, fetch } = await stage(3);
  for (let count = 0; count < 12; count++) await run(write(count % 3, 3000));
  for (const [offsets, limits] of [
    [[0], { minBytes: 10_000, partitionMaxBytes: 10_000 }],
    [[0], { minBytes: 10_000, maxBytes: 10_000 }],
    [[0, 0, 0], { minBytes: 30_000, partitionMaxBytes: 10_000 }],
  ]) {
    const { filled, simulatedMs } = await run(fetch(offsets, { ...limits, maxWaitMs: 10_000 }));
    t.same([filled.length, Math.floor(simulatedMs / 1000)], [offsets.length, 0]);
  }
  const atTheEnd = await run(fetch([1], { minBytes: 10_000, partitionMaxBytes: 10_000, maxWaitMs: 10_000 }));
  t.equal(Math.floor(atTheEnd.simulatedMs / 1000), 10);
});

t.test('a session reports only news, and serves its partitions in turn', async (t) => {
  const { topicId, run, write, fetch } = await stage(3);
  const { sessionId, parts } = await run(fetch([0, 0, 0], { sessionEpoch: 0 }));
  let sessionEpoch = 1;
  const next = (request) => run(fetch({}, { sessionId, sessionEpoch: sessionEpoch++, ...request }));
  t.equal(parts.length, 3);
  t.same((await next()).parts, []);
  for (const index of [0, 1, 2]) await run(write(index));
  const forgottenTopicsData = [{ topicId, partitions: [1] }];
  for (const expected of [0, 2, 0]) t.same((await next({ maxBytes: 1, forgottenTopicsData })).filled, [expected]);
  t.match(await next({ sessionEpoch: 1 }), { errorCode: ErrorCode.invalidFetchSessionEpoch });
  t.match(await next({ sessionId: sessionId + 1 }), { errorCode: ErrorCode.fetchSessionIdNotFound });
});

t.test('past the limit of sessions a consumer is served without one, until another has gone idle', async (t) => {
  const { cluster, run, fetch } = await stage(1, { 'max.incremental.fetch.session.cache.slots': '1' });
  const open = () => run(fetch([0], { sessionEpoch: 0 }));
  t.not((await open()).sessionId, 0);
  t.match(await open(), { sessionId: 0, parts: [{ errorCode: 0 }] });
  await cluster.advance(121_000);
  t.not((await open()).sessionId, 0);
});

t.test('every fetch unpins its pages, so that many times the cache can be read', async (t) => {
  const { run, write, fetch } = await stage(3);
  let filled = 0;
  for (let offset = 0; offset < 60; offset++) {
    await run(Promise.all([0, 1, 2].map((index) => write(index, 20_000))));
    filled += (await run(fetch(Array(3).fill(offset), { minBytes: 1e6, maxWaitMs: 10 }))).filled.length;
  }
  t.equal(filled, 180);
});

t.test('a consumer is sent to the follower in its rack, which serves it and no other', async (t) => {
  const racks = ['a', 'b', 'c'];
  const { cluster, leader, followers, write } = await onePartition({ racks });
  const [near] = followers;
  const fetchFrom = async ({ id }, rackId, fetchOffset = 0) => {
    const request = {
      rackId,
      maxWaitMs: 500,
      minBytes: 1,
      topics: [{ topic: TOPIC, partitions: [{ partition: 0, fetchOffset }] }],
    };
    return (await cluster.run(cluster.client.send(id, Fetch, request))).responses[0].partitions[0];
  };
  await write('a');
  const redirected = await fetchFrom(leader, racks[near.id]);
  t.same([redirected.preferredReadReplica, redirected.records.length], [near.id, 0]);
  const served = await fetchFrom(near, racks[near.id]);
  t.same([served.errorCode, served.highWatermark, served.records.length > 0], [0, 1, true]);
  t.match(await fetchFrom(near, ''), {
    errorCode: ErrorCode.notLeaderOrFollower,
    currentLeader: { leaderId: leader.id },
  });
  t.match(await fetchFrom(near, racks[near.id], 9), { errorCode: ErrorCode.notLeaderOrFollower });
  t.match(await fetchFrom(leader, racks[near.id], 9), { errorCode: ErrorCode.offsetOutOfRange });
});

t.test('a fetch at the old end of a restarting leader is never out of range, nor told of a lower end', async (t) => {
  for (const shards of [[1], [1, 2, 1]]) {
    const { cluster, consumer, leader, write } = await onePartition({ shards });
    await write('a', 'b', 'c');
    for (const node of cluster.nodes) node.losePower();
    for (const node of cluster.nodes) node.start();
    const answers = new Set();
    while (!answers.has('end 3')) {
      for (const { id } of [leader, ...cluster.nodes]) {
        const { errorCode, highWatermark } = await cluster.run(consumer.fetchFrom(id, 3));
        const isRetriable = errorCode === ErrorCode.notLeaderOrFollower || errorCode === ErrorCode.requestTimedOut;
        if (!isRetriable) answers.add(errorCode === 0 ? `end ${highWatermark}` : `error ${errorCode}`);
      }
    }
    t.same([...answers], ['end 3']);
  }
});

/** A session of many partitions that are all at their end. `asked` counts those that shards have been asked for. */
async function idleSession() {
  const base = await stage(70);
  const { cluster, run, fetch } = base;
  const session = { ...base, asked: 0 };
  for (const shard of cluster.nodes[0].broker.shards.all) {
    const send = shard.request.bind(shard);
    shard.request = (call, request, settle) => {
      if (call === ReadBatches) session.asked += request.partitions.length;
      return send(call, request, settle);
    };
  }
  await cluster.settle();
  const { sessionId } = await run(fetch(Array(70).fill(0), { sessionEpoch: 0 }));
  let sessionEpoch = 1;
  session.next = (offsets, request) => {
    session.asked = 0;
    return fetch(offsets, { sessionId, sessionEpoch: sessionEpoch++, maxWaitMs: 5000, ...request });
  };
  await run(session.next({}, { maxWaitMs: 0 }));
  return session;
}

t.test('a large session reads only the partitions that have changed, and a change ends its wait', async (t) => {
  const session = await idleSession();
  const { cluster, topicId, run, write, next } = session;
  const quiet = await run(next({}));
  t.same([quiet.parts, session.asked, Math.round(quiet.simulatedMs / 1000)], [[], 0, 5]);

  const poll = next({});
  await cluster.advance(1000);
  await run(write(40));
  const woken = await run(poll);
  t.same([woken.filled, session.asked, Math.round(woken.simulatedMs / 1000)], [[40], 1, 1]);
  t.same((await run(next({}))).filled, [40], 'until the consumer moves on');
  t.same((await run(next({ 40: 1 }))).filled, []);
  t.same((await run(next({ 40: 0 }))).filled, [40], 'it may go back');

  await run(next({ 40: 1 }, { forgottenTopicsData: [{ topicId, partitions: [7] }] }));
  for (const index of [7, 8]) await run(write(index));
  t.same((await run(next({}))).filled, [8], 'between two fetches');

  const doomed = next({ 8: 1 });
  await run(cluster.client.send(0, DeleteTopics, { topicNames: [TOPIC] }));
  const { parts, simulatedMs } = await run(doomed);
  t.ok(parts.length > 0 && parts.every(({ errorCode }) => errorCode !== 0) && simulatedMs < 1000);
});

t.test('a large session misses no record, however writes and fetches interleave', async (t) => {
  const { cluster, run, write, next } = await idleSession();
  const { client, random } = cluster;
  const WRITES = 300;
  const writer = async () => {
    for (let count = 0; count < WRITES / 3; count++) await client.pause(3).then(() => write(random.below(10)));
  };
  const writers = Promise.all([writer(), writer(), writer()]);
  let longestMs = 0;
  for (let read = 0, offsets = {}; read < WRITES && longestMs < 5000;) {
    const { parts, simulatedMs } = await run(next(offsets));
    const filled = parts.filter(({ records }) => records.length > 0);
    offsets = Object.fromEntries(filled.map(({ partitionIndex, highWatermark }) => [partitionIndex, highWatermark]));
    for (const { records } of filled) read += [...readRecords(records)].length;
    longestMs = Math.max(longestMs, simulatedMs);
  }
  await run(writers);
  t.ok(longestMs < 1000, 'no fetch waited out its time');
});
