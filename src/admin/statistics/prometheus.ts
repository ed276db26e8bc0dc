import { AggregatorRegistry } from 'prom-client';
import { countOf, type HistogramData } from '../../../ipc/histogram.js';
import { type Buckets, type Labels, METRICS, type Metric, type Scrape } from './metrics.js';

interface Value {
  readonly labels: Labels;
  readonly value: number;
  readonly metricName?: string;
}

function histogramValues(name: string, buckets: Buckets, labels: Labels, data: HistogramData): Value[] {
  const values: Value[] = [];
  const metricName = `${name}_bucket`;
  for (let power = 0, below = 0; power <= buckets.highest; power++) {
    below += data.counts[power] ?? 0;
    if (power >= buckets.lowest)
      values.push({ metricName, labels: { ...labels, le: 2 ** power / buckets.divisor }, value: below });
  }
  return [
    ...values,
    { metricName, labels: { ...labels, le: '+Inf' }, value: countOf(data) },
    { metricName: `${name}_sum`, labels, value: data.sum / buckets.divisor },
    { metricName: `${name}_count`, labels, value: countOf(data) },
  ];
}

function valuesOf(metric: Metric, scrape: Scrape): Value[] {
  if (metric.type !== 'histogram') return metric.samples(scrape).map(([labels, value]) => ({ labels, value }));
  return metric.samples(scrape).flatMap(([labels, data]) => histogramValues(metric.name, metric.buckets, labels, data));
}

/** The counting was done elsewhere, so this takes the library's way in for the figures of other processes. */
export async function renderMetrics(scrape: Scrape): Promise<{ contentType: string; text: string }> {
  const families = METRICS.map((metric) => {
    const { name, help, type } = metric;
    return { name, help, type, aggregator: 'sum', values: valuesOf(metric, scrape) };
  });
  const registry = AggregatorRegistry.aggregate([families.filter(({ values }) => values.length > 0)]);
  return { contentType: registry.contentType, text: await registry.metrics() };
}
