import * as fc from 'fast-check';
import t from 'tap';
import { Tickets } from '#ipc/tickets.js';

t.test('tickets behave as a map whose keys are never reused', async (t) => {
  const steps = fc.array(fc.option(fc.nat(), { freq: 2 }), { maxLength: 400, size: 'max' });
  const behaves = (removals) => {
    const [tickets, model, issued] = [new Tickets(), new Map(), []];
    for (const removal of removals) {
      if (removal === null || issued.length === 0) {
        issued.push(tickets.add(`item ${issued.length}`));
        model.set(issued.at(-1), `item ${issued.length - 1}`);
      } else for (const table of [tickets, model]) table.delete(issued[removal % issued.length]);
    }
    const agrees = [0, -1, ...issued].every((ticket) => tickets.get(ticket) === model.get(ticket));
    return agrees && new Set(issued).size === issued.length && `${tickets.takeAll()}` === `${[...model.values()]}`;
  };
  await t.resolves(fc.assert(fc.property(steps, behaves), { seed: 1 }));
});
