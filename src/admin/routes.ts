import { consoleRoutes } from '../console/routes.js';
import { CLUSTER } from '../security/access.js';
import type { Route } from './route.js';

const ready: Route = {
  method: 'GET',
  path: '/ready',
  needs: 'open',
  handle: (http, { isReady }) => (isReady() ? http.text('ready\n') : http.text('not ready\n', 503)),
};

const metrics: Route = {
  method: 'GET',
  path: '/metrics',
  needs: () => ({ operation: 'describe', resourceType: 'cluster', name: CLUSTER }),
  async handle(http, { node: self, access }) {
    const source = self()?.statistics;
    if (source === undefined) return http.text('not ready\n', 503);
    const [{ renderMetrics }, node, allLags] = await Promise.all([
      import('./statistics/prometheus.js'),
      source.gather(),
      source.consumerLag(),
    ]);
    const lags = allLags.filter(
      ({ groupId, topic }) => access.allows('describe', 'group', groupId) && access.allows('describe', 'topic', topic),
    );
    const { text, contentType } = await renderMetrics({ ...node, lags });
    return http.body(text, 200, { 'Content-Type': contentType });
  },
};

/** Everything that the admin port serves. */
export const routes: readonly Route[] = [ready, metrics, ...consoleRoutes];
