import { LOOPBACK } from '../../src/node/ports.js';
import type { LocalCluster } from './local.js';

/** The sum of one of Millrace's metrics over all nodes and labels. */
export async function metricOf({ nodes }: LocalCluster, name: string): Promise<number> {
  const pages = await Promise.all(
    nodes.map(async ({ adminPort }) => (await fetch(`http://${LOOPBACK}:${adminPort}/metrics`)).text()),
  );
  const values = pages.join('\n').matchAll(new RegExp(`^millrace_${name}(?:\\{.*\\})? (\\S+)$`, 'gm'));
  return [...values].reduce((sum, [, value]) => sum + Number(value), 0);
}
