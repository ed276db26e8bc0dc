/** The package's entry point. `embed/api.d.ts` is its published declaration. */
export { startBroker } from './embed/broker.js';
export { startCluster } from './embed/cluster.js';
