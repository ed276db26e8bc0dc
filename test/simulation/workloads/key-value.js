/** Many proposers on a small state machine whose commits are applied late. Each must be told the truth about its batch. */
import { sleep } from '#ipc/clock.js';
import { array, bool, int32, struct } from '#ipc/codec/schema.js';
import { defineMachine } from '#shards/machines/definition.js';
import { GroupKind } from '#shards/replica/service.js';
import { demand } from '../invariants.js';

export const TOPIC = 'key-value';
const CHECK = 'a decision is bound to its state';
const PROPOSERS = 5;
/** Fenced batches write one more than they read here, so a lost update shows. */
const COUNTER = 0;

export const chance = 0.3;

const keyValue = defineMachine({
  id: 63,
  command: struct({ key: int32, value: int32, mustBeNew: bool }),
  snapshot: array(array(int32)),
  create: () => new Map([[COUNTER, 0]]),
  isConsistent: (state, commands) => commands.every(({ key, mustBeNew }) => !mustBeNew || !state.has(key)),
  apply: (state, { key, value }) => state.set(key, value) && key,
  save: (state) => [...state],
  load: (pairs) => new Map(pairs),
});

/** Every batch first writes a key of its own, by which it is found in the state. */
async function proposeOnce(machine, { clock, random }, batches) {
  const fenced = random.chance(0.6);
  const token = fenced ? await machine.sync() : machine.token;
  if (token === null) return;
  const seen = machine.state.get(COUNTER);
  await sleep(clock, random.pick([0, 0, 5, 1500]) * random());

  const batch = { key: batches.length + 1, fenced, status: 'unknown' };
  batches.push(batch);
  const commands = [{ key: batch.key, value: 0, mustBeNew: true }];
  if (fenced) commands.push({ key: COUNTER, value: seen + 1, mustBeNew: random.chance(0.1) });
  const { status, results } = await machine.propose(token, commands, { fenced });
  batch.status = status;
  if (status !== 'applied') return;
  demand(
    `${results}` === `${commands.map(({ key }) => key)}`,
    CHECK,
    () => `batch ${batch.key} got the results ${results}`,
  );
}

export function prepare(random) {
  const state = { machines: new WeakMap(), batches: [], isActive: () => false, spawn() {} };
  const install = ({ clock, groups }) =>
    groups.define(GroupKind.data, (replica) => {
      if (replica.log.identity.topic !== TOPIC) return {};
      const machine = replica.machine(keyValue);
      state.machines.set(replica, machine);
      const commit = replica.log.commit.bind(replica.log);
      replica.log.commit = (offset) => {
        if (replica.isRunning) clock.after(random.between(0, 20), () => replica.isRunning && commit(offset));
        else commit(offset);
      };
      const propose = async ({ tenure } = replica) => {
        while (tenure !== null && replica.tenure === tenure && state.isActive()) {
          await proposeOnce(machine, { clock, random }, state.batches);
          await sleep(clock, random.between(0, 300));
        }
      };
      return {
        onLeadership(leading) {
          if (leading) for (let count = 0; count < PROPOSERS; count++) clock.soon(() => state.spawn(propose()));
        },
      };
    });
  return { areas: [install], state };
}

export async function run(scenario, state) {
  const { cluster } = scenario;
  const { machines, batches } = state;
  Object.assign(state, { isActive: () => scenario.isFaulty, spawn: (task) => scenario.spawn(task) });
  await cluster.createTopic(TOPIC);
  await scenario.calm;
  await sleep(cluster.clock, 2000);
  await cluster.client.retry(() => cluster.unrest() === null);

  const values = machines.get(cluster.leaderOf(cluster.groupOf(TOPIC))).state;
  for (const { key, status } of batches) {
    const isRight = status === 'unknown' || values.has(key) === (status === 'applied');
    demand(isRight, CHECK, () => `batch ${key} was reported as ${status}, and the state says otherwise`);
  }
  const increments = batches.filter(({ key, fenced }) => fenced && values.has(key)).length;
  demand(values.get(COUNTER) === increments, CHECK, () => `${increments} increments add up to ${values.get(COUNTER)}`);
}
