import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { call, notice } from '#ipc/calls/declare.js';
import { Exchange } from '#ipc/calls/exchange.js';
import { Handlers } from '#ipc/calls/handlers.js';
import { DecodeError, Reader } from '#ipc/codec/reader.js';
import { int32, string, struct } from '#ipc/codec/schema.js';

const Double = call('test.double', int32, int32);
const Note = notice('test.note', struct({ text: string }));

/** Two ends whose frames move only on `deliver`. */
function connect() {
  const handlers = new Handlers();
  const frames = [];
  const outlet = (to) => ({ backlogBytes: 0, send: (frame) => frames.push([to, frame.toBuffer()]) });
  const ends = [new Exchange(outlet(1), new Handlers()), new Exchange(outlet(0), handlers)];
  const deliver = () => {
    for (const [to, frame] of frames.splice(0)) ends[to].receive(new Reader(frame));
  };
  return { caller: ends[0], callee: ends[1], handlers, frames, deliver };
}

t.test('each request settles once, with its own reply or with null, in any order of events', async (t) => {
  const events = fc.array(fc.tuple(fc.constantFrom('ask', 'ask', 'deliver', 'answer', 'forget'), fc.nat()), {
    size: 'medium',
  });
  const property = fc.property(events, (script) => {
    const { caller, handlers, deliver } = connect();
    const held = [];
    const requests = [];
    handlers.onRequest(Double, (value, from, sequence) => held.push(() => from.reply(Double, sequence, value * 2)));
    for (const [event, choice] of script) {
      if (event === 'deliver') deliver();
      if (event === 'answer' && held.length > 0) held.splice(choice % held.length, 1)[0]();
      if (event === 'ask') {
        const outcomes = [];
        requests.push({ outcomes, sequence: caller.request(Double, requests.length, (reply) => outcomes.push(reply)) });
      }
      const chosen = requests[choice % requests.length];
      if (event === 'forget' && chosen?.outcomes.length === 0) {
        caller.forget(chosen.sequence);
        chosen.forgotten = true;
      }
    }
    const answered = requests.map(({ outcomes }) => outcomes.length > 0);
    caller.close();
    deliver();
    for (const [value, { outcomes, forgotten }] of requests.entries()) {
      assert.deepEqual(outcomes, forgotten ? [] : [answered[value] ? value * 2 : null]);
    }
  });
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 300 }));
});

t.test('notices and calls arrive in order', async (t) => {
  const { caller, handlers, deliver } = connect();
  const seen = [];
  handlers.onNotice(Note, ({ text }) => seen.push(text));
  handlers.onCall(Double, (value) => seen.push(value) && value * 2);
  caller.tell(Note, { text: 'before' });
  const reply = caller.ask(Double, 21);
  caller.tell(Note, { text: 'after' });
  deliver();
  await new Promise(setImmediate);
  deliver();
  t.same(seen, ['before', 21, 'after']);
  t.equal(await reply, 42);
});

t.test('a closed exchange sends nothing and fails what is asked', async (t) => {
  const { caller, frames } = connect();
  const earlier = caller.ask(Double, 1);
  caller.close();
  await t.rejects(earlier, /the other side has stopped/);
  caller.tell(Note, { text: 'lost' });
  await t.rejects(caller.ask(Double, 2), /the other side has stopped/);
  t.equal(frames.length, 1);
});

t.test('a malformed reply is a DecodeError, and its request still settles on closing', async (t) => {
  const { caller, callee, frames } = connect();
  const outcomes = [];
  callee.reply(
    Double,
    caller.request(Double, 1, (reply) => outcomes.push(reply)),
    2,
  );
  t.throws(() => caller.receive(new Reader(frames[1][1].subarray(0, -1))), DecodeError);
  t.throws(() => callee.receive(new Reader(frames[0][1])), /no message has the id/);
  caller.close();
  t.same(outcomes, [null]);
});

t.test('a name is declared once and handled once', async (t) => {
  t.throws(() => notice('test.note', int32), /has the id of/);
  const handlers = new Handlers();
  handlers.onNotice(Note, () => {});
  t.throws(() => handlers.onNotice(Note, () => {}), /two handlers/);
});
