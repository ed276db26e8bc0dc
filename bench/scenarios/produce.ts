import type { Producer } from '../load/producer.js';
import { describeShape, SHAPES, type Shape } from '../load/shapes.js';
import { saturate } from '../load/steps.js';
import { cost, type Measurement, memory, rate, throughput, type Window } from '../measure.js';
import type { Scenario } from '../scenario.js';

export function produceFigures(window: Window, producer: Producer): Measurement[] {
  return [
    ...throughput(window, 'record'),
    rate('bandwidth', (window.count * producer.shape.recordBytes) / window.seconds / 1e6, 'MB/s'),
    ...producer.latencies.measurements(),
    memory('memory', window),
    // Where this is large, the load client competes with the broker, and broker CPU is the figure to judge by.
    { ...cost('client CPU', window.clientCpuMs / window.seconds / 10, '% of a core'), better: null },
  ];
}

function produceScenario(name: string, shape: Shape): Scenario {
  return {
    name,
    summary: describeShape(shape),
    shape,
    run: async (trial) => produceFigures(...(await saturate(trial, shape))),
  };
}

export const produceScenarios = Object.entries(SHAPES).map(([name, shape]) => produceScenario(name, shape));

export const tlsScenarios = (['bulk', 'small'] as const).map(
  (name): Scenario => ({
    name: `tls-${name}`,
    summary: `${name} over TLS (needs openssl)`,
    plan: { tls: true },
    needs: 'processes',
    run: produceScenario(name, SHAPES[name]).run,
  }),
);
