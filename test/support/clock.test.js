import t from 'tap';
import { sleep } from '#ipc/clock.js';
import { SimulatedClock } from './clock.js';

t.test('events run by time, then in order of scheduling, and cancelled ones never', async (t) => {
  const clock = new SimulatedClock(7);
  const delays = Array.from({ length: 300 }, () => clock.random.below(40));
  const ran = [];
  const timers = delays.map((delayMs, index) => clock.after(delayMs, () => ran.push(index)));
  timers[5].cancel();
  await clock.advance(30);
  const due = [...delays.keys()].filter((index) => index !== 5 && delays[index] <= 30);
  t.same(
    ran,
    due.sort((a, b) => delays[a] - delays[b]),
  );
  t.equal(clock.monotonic(), 30);
});

t.test('a chain of promises of any length ends before the next event', async (t) => {
  const clock = new SimulatedClock();
  let steps = 0;
  clock.soon(async () => {
    for (; steps < 1000; steps++) await null;
  });
  t.equal(await clock.run(sleep(clock, 0).then(() => steps)), 1000);
});

t.test('a wait that never ends and an event that throws both fail the run', async (t) => {
  const clock = new SimulatedClock();
  await t.rejects(clock.run(new Promise(() => {}), 50), /still waiting/);
  clock.soon(() => JSON.parse('{'));
  await t.rejects(clock.advance(), SyntaxError);
});
