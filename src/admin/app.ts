import { isUtf8 } from 'node:buffer';
import type { IncomingMessage, RequestListener } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';
import getRawBody from 'raw-body';
import { ANONYMOUS } from '../security/access.js';
import { isCrossSite, isOwnHost } from './origin.js';
import type { CallerAccess, Route } from './route.js';
import { routes as allRoutes } from './routes.js';
import type { AdminOptions } from './server.js';

/** Room for a record of Kafka's default largest size, escaped as JSON. */
const MAX_BODY_BYTES = 8 * 2 ** 20;

const NOTHING_ALLOWED: CallerAccess = { principal: ANONYMOUS, allows: () => false };

type Environment = { Bindings: HttpBindings };

/** Hono's `bodyLimit` fails on a body of unstated length, unless the adapter may replace the global `Request`. */
async function bodyOf(request: IncomingMessage): Promise<string> {
  const limits = { length: request.headers['content-length'], limit: MAX_BODY_BYTES };
  const body = await getRawBody(request, limits).catch((cause) => {
    if (cause.status === 413) throw new HTTPException(413, { message: 'The request is too large.\n' });
    throw new HTTPException(400, { message: 'The request was cut short.\n', cause });
  });
  if (!isUtf8(body)) throw new HTTPException(400, { message: 'The request is not UTF-8 text.\n' });
  return new TextDecoder().decode(body);
}

async function serve(route: Route, http: Context<Environment>, options: AdminOptions): Promise<Response> {
  const access = route.needs === 'open' ? NOTHING_ALLOWED : await options.authenticate(http.env.incoming);
  if (access === null) {
    // A browser answers the challenge, and the password has been overheard by the time that it is refused.
    if (!options.takesPassword(http.env.incoming)) {
      return http.text('Show a client certificate. A password needs --auth scram, and TLS beyond loopback.\n', 401);
    }
    http.header('WWW-Authenticate', 'Basic realm="Millrace", charset="UTF-8"');
    return http.text('Log in as a user of this cluster.\n', 401);
  }
  if (typeof route.needs === 'function') {
    const { operation, resourceType, name } = route.needs(http);
    if (!access.allows(operation, resourceType, name)) {
      return http.text(`This needs the permission to ${operation} the ${resourceType}.\n`, 403);
    }
  }
  // Only now, so that no body is buffered for a stranger.
  const body = route.method === 'POST' ? await bodyOf(http.env.incoming) : '';
  return route.handle(http, { ...options.services, access, body });
}

export function createListener(options: AdminOptions): RequestListener {
  const app = new Hono<Environment>();
  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: ["'self'"],
        baseUri: ["'none'"],
        formAction: ["'none'"],
        objectSrc: ["'none'"],
        requireTrustedTypesFor: ["'script'"],
        frameAncestors: ["'none'"],
      },
      // It would bind every other service under the same host name to HTTPS.
      strictTransportSecurity: false,
    }),
  );
  app.use(async (http, next) => {
    if (!isOwnHost(http.req, options.hostNames)) {
      return http.text('This is not a name of this node. Use its address or its advertised name.\n', 403);
    }
    return isCrossSite(http.req) ? http.text('Requests from other sites are refused.\n', 403) : next();
  });
  for (const route of options.routes ?? allRoutes)
    app.on(route.method, route.path, (http) => serve(route, http, options));
  app.onError((error, http) => {
    if (error instanceof HTTPException) return error.getResponse();
    options.logger.error({ err: error, path: http.req.path }, 'An admin request failed');
    return http.text('The request failed. The log of this node has the cause.\n', 500);
  });
  // An embedded broker must leave the globals of its host program alone.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
