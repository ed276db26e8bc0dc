import t from 'tap';
import { SimulatedCluster } from '../simulation/cluster.js';
import { Scenario } from '../simulation/scenario.js';
import { prepare, TOPIC } from '../simulation/workloads/key-value.js';
import { seededRandom } from '../support/random.js';

const put = (key, value = 0) => ({ key, value, mustBeNew: false });

/** A key-value machine on three replicas, whose commits are applied late. */
async function keyValueGroup() {
  const { areas, state } = prepare(seededRandom(1));
  const cluster = await SimulatedCluster.start({ areas });
  await cluster.run(cluster.createTopic(TOPIC));
  await cluster.settle();
  const group = cluster.groupOf(TOPIC);
  const replica = cluster.leaderOf(group);
  const keysOfAll = async () => {
    await cluster.settle();
    return [...new Set(cluster.replicasOf(group).map((each) => [...state.machines.get(each).state.keys()].join()))];
  };
  return { cluster, group, replica, machine: state.machines.get(replica), keysOfAll };
}

t.test('among many proposers and under faults, exactly the batches reported as applied are in the state', async (t) => {
  const wanted = ['applied', 'concurrent_modification', 'inconsistent_update', 'not_leader', 'unknown'];
  const seen = new Set();
  for (let seed = 1; seed <= 3 || (seen.size < wanted.length && seed < 100); seed++) {
    const scenario = new Scenario(seed, { workloads: ['key-value'], faults: ['transfer', 'zombie', 'powerLoss'] });
    await scenario.run();
    for (const { status } of scenario.prepared[0].state.batches) seen.add(status);
  }
  t.same([...seen].sort(), wanted);
});

t.test('sync waits for earlier proposals, and a fenced batch is skipped whole on every replica', async (t) => {
  const { cluster, machine, keysOfAll } = await keyValueGroup();
  const stale = await cluster.run(machine.sync());
  void machine.propose(stale, [put(1)]);
  const fresh = await cluster.run(machine.sync());
  t.ok(machine.state.has(1));
  const outcomes = await cluster.run(
    Promise.all([
      machine.propose(stale, [put(2), put(3)], { fenced: true }),
      machine.propose(fresh, [put(4), { ...put(1), mustBeNew: true }], { fenced: true }),
      machine.propose(fresh, [put(5)], { fenced: true }),
      machine.propose(stale, [put(6)]),
    ]),
  );
  t.same(outcomes, [
    { status: 'concurrent_modification' },
    { status: 'inconsistent_update' },
    { status: 'applied', results: [5] },
    { status: 'applied', results: [6] },
  ]);
  t.same(await keysOfAll(), ['0,1,5,6']);
});

t.test('a token is void once leadership has left, even if it came back', async (t) => {
  const { cluster, group, replica, machine, keysOfAll } = await keyValueGroup();
  const token = await cluster.run(machine.sync());
  replica.handOver();
  await cluster.settle();
  cluster.leaderOf(group).transferLeadership(replica.raft.self.node);
  await cluster.until(() => replica.serving);
  t.same(await cluster.run(machine.propose(token, [put(1)])), { status: 'not_leader' });
  t.same(await keysOfAll(), ['0']);
});
