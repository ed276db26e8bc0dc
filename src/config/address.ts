import { BlockList, isIP, isIPv6, type Socket } from 'node:net';

export { formatAddress, parseAddress, parsePort } from '../../ipc/address.js';

/** The other end's address, an IPv4 one in its plain form even on an IPv6 port. Undefined if it has gone. */
export function hostOf(socket: Socket): string | undefined {
  return socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '');
}

function isInSubnets(host: string, ipv4: [string, number], ipv6: string): boolean {
  const subnets = new BlockList();
  subnets.addSubnet(...ipv4);
  subnets.addAddress(ipv6, 'ipv6');
  return isIP(host) !== 0 && subnets.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}

export function isLoopback(host: string): boolean {
  return host.toLowerCase() === 'localhost' || isInSubnets(host, ['127.0.0.0', 8], '::1');
}

/** Whether listening on `host` means listening on every interface. */
export function isWildcard(host: string): boolean {
  return isInSubnets(host, ['0.0.0.0', 32], '::');
}
