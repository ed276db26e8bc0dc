import { isIPv6 } from 'node:net';
import type { Address } from './links/network.js';

const MAX_PORT = 65_535;

export function parsePort(text: string): number | undefined {
  return /^\d{1,5}$/.test(text) && Number(text) <= MAX_PORT ? Number(text) : undefined;
}

/** `HOST`, `HOST:PORT` or `[IPV6]:PORT`. */
export function parseAddress(text: string, defaultPort: number): Address | undefined {
  if (isIPv6(text)) return { host: text, port: defaultPort };
  const [, bracketed, plain, portText] = /^(?:\[(.+)\]|([\w.-]+))(?::(\d+))?$/.exec(text) ?? [];
  const host = bracketed !== undefined && isIPv6(bracketed) ? bracketed : plain;
  const port = portText === undefined ? defaultPort : parsePort(portText);
  return host === undefined || port === undefined ? undefined : { host, port };
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
