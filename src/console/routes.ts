/** The console's files and data. Kafka's handlers check the caller's rights again, resource by resource. */
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { Context } from 'hono';
import { ConnectionError, KafkaError } from '../../ipc/client/errors.js';
import { OperatorError } from '../../ipc/errors.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { Permission, Route } from '../admin/route.js';
import { hostOf } from '../config/address.js';
import { describeGroup } from '../operations/groups.js';
import { listTopics } from '../operations/topics.js';
import { CLUSTER } from '../security/access.js';
import { browseRecords, produceRecord } from './records.js';
import { RelayedClient } from './relayed-client.js';
import { clusterView, groupsView, topicView, type Visit } from './views.js';

const FORBIDDEN: readonly number[] = [
  ErrorCode.topicAuthorizationFailed,
  ErrorCode.groupAuthorizationFailed,
  ErrorCode.clusterAuthorizationFailed,
];
const MISSING: readonly number[] = [ErrorCode.unknownTopicOrPartition, ErrorCode.groupIdNotFound];

function file(path: string, name: string, type: string): Route {
  return {
    method: 'GET',
    path,
    needs: 'login',
    async handle(http) {
      const content = await readFile(createRequire(import.meta.url).resolve(`#console/${name}`), 'utf8');
      return http.body(content, 200, { 'Content-Type': `${type}; charset=utf-8`, 'Cache-Control': 'no-cache' });
    },
  };
}

function statusOf(error: OperatorError): 400 | 403 | 404 | 503 {
  if (!(error instanceof KafkaError)) return error instanceof ConnectionError ? 503 : 400;
  if (FORBIDDEN.includes(error.code)) return 403;
  if (MISSING.includes(error.code)) return 404;
  return error.passing ? 503 : 400;
}

/** Names travel in the query, since a path would lose a group called "..". */
function nameIn(http: Context): string {
  return http.req.query('name') ?? '';
}

function may(operation: string, resourceType: string): (http: Context) => Permission {
  return (http) => ({ operation, resourceType, name: resourceType === 'cluster' ? CLUSTER : nameIn(http) });
}

function data(
  method: Route['method'],
  path: string,
  needs: Route['needs'],
  view: (visit: Visit, http: Context, body: string) => Promise<object>,
): Route {
  return {
    method,
    path,
    needs,
    async handle(http, { node, access, body }) {
      const self = node();
      if (self === null) return http.text('The node is not ready.\n', 503);
      const client = new RelayedClient(self, {
        principal: access.principal,
        host: hostOf(http.env.incoming.socket) ?? '',
      });
      try {
        return http.json(await view({ self, client, access }, http, body), 200, { 'Cache-Control': 'no-store' });
      } catch (error) {
        if (error instanceof OperatorError) return http.text(`${error.message}\n`, statusOf(error));
        throw error;
      }
    },
  };
}

export const consoleRoutes: readonly Route[] = [
  file('/', 'index.html', 'text/html'),
  file('/console.js', 'console.js', 'text/javascript'),
  file('/console.css', 'console.css', 'text/css'),
  file('/icon.svg', 'icon.svg', 'image/svg+xml'),
  data('GET', '/api/cluster', may('describe', 'cluster'), clusterView),
  data('GET', '/api/topics', 'login', ({ client }) => listTopics(client)),
  data('GET', '/api/topic', may('describe', 'topic'), (visit, http) =>
    topicView(visit, nameIn(http), Number(http.req.query('first')) || 0),
  ),
  data('GET', '/api/records', may('read', 'topic'), ({ client }, http) =>
    browseRecords(client, nameIn(http), http.req.query()),
  ),
  data('POST', '/api/records', may('write', 'topic'), ({ client }, http, body) =>
    produceRecord(client, nameIn(http), body),
  ),
  data('GET', '/api/groups', 'login', groupsView),
  data('GET', '/api/group', may('describe', 'group'), ({ client }, http) => describeGroup(client, nameIn(http))),
];
