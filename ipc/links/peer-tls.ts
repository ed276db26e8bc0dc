import { isIP, type Socket } from 'node:net';
import {
  connect,
  createSecureContext,
  createServer,
  rootCertificates,
  type SecureContext,
  type Server,
  type TLSSocket,
} from 'node:tls';
import type { Address } from './network.js';

/** The content of --tls-cert, --tls-key and --tls-ca, in PEM. */
export interface TlsMaterial {
  readonly cert: string;
  readonly key: string;
  readonly ca?: string | null;
}

const SERVER_AUTHENTICATION = '1.3.6.1.5.5.7.3.1';
const HANDSHAKE_LIMITS = { timeoutMs: 3000, maxCount: 512 };

/** TLS between nodes. The dialer always checks the listener's name; with a CA, the listener checks the dialer too. */
export class PeerTls {
  private server: Server | null = null;
  private context: SecureContext;

  constructor(
    private material: TlsMaterial,
    private readonly handshakeLimits = HANDSHAKE_LIMITS,
  ) {
    this.context = createSecureContext(this.options);
  }

  /** For connections from now on. */
  reload(material: TlsMaterial): void {
    this.material = material;
    this.context = createSecureContext(this.options);
    this.server?.setSecureContext(this.options);
  }

  createServer(accept: (socket: Socket) => void): Server {
    const mutual = Boolean(this.material.ca);
    const options = { ...this.options, requestCert: mutual, handshakeTimeout: this.handshakeLimits.timeoutMs };
    this.server = createServer(options, (socket) => (!mutual || isNode(socket) ? accept(socket) : socket.destroy()));
    limitHandshakes(this.server, this.handshakeLimits.maxCount);
    return this.server;
  }

  connect({ host, port }: Address): Socket {
    return connect({ host, port, secureContext: this.context, servername: isIP(host) === 0 ? host : undefined });
  }

  /** Without a CA, nodes that share one self-signed certificate still trust each other. */
  private get options(): { cert: string; key: string; ca: string | string[] } {
    const { cert, key, ca } = this.material;
    return { cert, key, ca: ca || [...rootCertificates, cert] };
  }
}

/** The oldest gives way, since a node's handshake is quick. */
function limitHandshakes(server: Server, maxCount: number): void {
  // The TLS socket is another object than the accepted one.
  const endpointOf = ({ remoteAddress, remotePort }: Socket): string => `${remoteAddress} ${remotePort}`;
  const unfinished = new Map<string, Socket>();
  server.on('connection', (socket: Socket) => {
    for (const [endpoint, oldest] of unfinished) {
      if (unfinished.size < maxCount) break;
      unfinished.delete(endpoint);
      oldest.destroy();
    }
    const endpoint = endpointOf(socket);
    unfinished.set(endpoint, socket);
    socket.once('close', () => unfinished.get(endpoint) === socket && unfinished.delete(endpoint));
  });
  server.on('secureConnection', (socket) => unfinished.delete(endpointOf(socket)));
  // Node only reports a handshake that has timed out, and leaves its socket open.
  server.on('tlsClientError', (_, socket) => socket.destroy());
}

/** The same CA signs Kafka clients' certificates. Only one that could serve under some host name is a node's. */
function isNode(socket: TLSSocket): boolean {
  const { subjectaltname = '', ext_key_usage = [SERVER_AUTHENTICATION] } = socket.getPeerCertificate();
  return /(^|, )(DNS|IP Address):/.test(subjectaltname) && ext_key_usage.includes(SERVER_AUTHENTICATION);
}
