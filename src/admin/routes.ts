import type { Route } from './route.js';

const ready: Route = {
  method: 'GET',
  path: '/ready',
  needs: 'open',
  handle: (http, { isReady }) => (isReady() ? http.text('ready\n') : http.text('not ready\n', 503)),
};

/** Everything that the admin port serves. */
export const routes: readonly Route[] = [ready];
