/** Keeps web pages of other sites, which can make a browser call any address, away from the admin port. */
import { isIP } from 'node:net';
import type { HonoRequest } from 'hono';

/**
 * A site can point its own name at this machine and so become "same-origin" with it, but its name then shows in the
 * Host header. An address cannot be repointed, so any is accepted.
 */
export function isOwnHost(request: HonoRequest, ownNames: readonly string[]): boolean {
  const hostname = URL.parse(request.url)?.hostname;
  if (hostname === undefined) return false;
  const isAddress = isIP(hostname.replace(/^\[|\]$/g, '')) !== 0;
  return isAddress || hostname === 'localhost' || ownNames.some((name) => name.toLowerCase() === hostname);
}

/** Programs other than browsers send none of these headers. */
export function isCrossSite(request: HonoRequest): boolean {
  const followsLinkToFrontPage =
    request.method === 'GET' && request.path === '/' && request.header('sec-fetch-dest') === 'document';
  if (followsLinkToFrontPage) return false;

  const site = request.header('sec-fetch-site');
  if (site !== undefined && site !== 'same-origin' && site !== 'none') return true;
  const origin = request.header('origin');
  return origin !== undefined && !(URL.canParse(origin) && new URL(origin).host === new URL(request.url).host);
}
