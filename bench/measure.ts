import { createHistogram } from 'node:perf_hooks';
import pidusage from 'pidusage';

export interface Measurement {
  readonly name: string;
  readonly value: number;
  readonly unit: string;
  /** Null for a figure that gives context, and gets no ratio. */
  readonly better: 'higher' | 'lower' | null;
}

export const MEBIBYTE = 2 ** 20;

export function rate(name: string, value: number, unit: string): Measurement {
  return { name, value, unit, better: 'higher' };
}

export function cost(name: string, value: number, unit: string): Measurement {
  return { name, value, unit, better: 'lower' };
}

export class Latencies {
  private readonly microseconds = createHistogram();

  record(ms: number): void {
    this.microseconds.record(Math.max(1, Math.round(ms * 1000)));
  }

  reset(): void {
    this.microseconds.reset();
  }

  percentileMs(percent: number): number {
    return this.microseconds.count === 0 ? Number.NaN : this.microseconds.percentile(percent) / 1000;
  }

  measurements(prefix = ''): Measurement[] {
    return [50, 99].map((percent) => cost(`${prefix}p${percent}`, this.percentileMs(percent), 'ms'));
  }
}

export interface Usage {
  readonly cpuMs: number;
  readonly residentBytes: number;
}

/** Totals over processes. Both are NaN if there are none, and reports leave such figures out. */
export async function usageOf(pids: readonly number[]): Promise<Usage> {
  if (pids.length === 0) return { cpuMs: Number.NaN, residentBytes: Number.NaN };
  const all = Object.values(await pidusage([...pids]));
  pidusage.clear();
  return {
    cpuMs: all.reduce((sum, { ctime }) => sum + ctime, 0),
    residentBytes: all.reduce((sum, { memory }) => sum + memory, 0),
  };
}

/** What happened between the start and the end of a measurement. */
export interface Window extends Usage {
  readonly seconds: number;
  /** How far the counter moved. */
  readonly count: number;
  readonly clientCpuMs: number;
}

/** Watches a counter and the brokers while `during` runs. */
export async function observe(
  pids: readonly number[],
  counter: () => number,
  during: () => Promise<unknown>,
): Promise<Window> {
  const before = await usageOf(pids);
  const [startCount, startMs, startCpu] = [counter(), performance.now(), process.cpuUsage()];
  await during();
  const [count, seconds] = [counter() - startCount, (performance.now() - startMs) / 1000];
  const { user, system } = process.cpuUsage(startCpu);
  const { cpuMs, residentBytes } = await usageOf(pids);
  return { seconds, count, cpuMs: cpuMs - before.cpuMs, residentBytes, clientCpuMs: (user + system) / 1000 };
}

/** The figures that every load gives. `item` is what the window counted, such as "record". */
export function throughput(window: Window, item: string): Measurement[] {
  return [
    rate('throughput', window.count / window.seconds, `${item}s/s`),
    cost('broker CPU', (window.cpuMs * 1000) / window.count, `µs/${item}`),
  ];
}

export function memory(name: string, usage: Usage): Measurement {
  return cost(name, usage.residentBytes / MEBIBYTE, 'MiB');
}
