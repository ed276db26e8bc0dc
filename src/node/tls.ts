import type { ServerOptions } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Logger } from 'pino';
import type { ShardThreads } from '../../shards/entry.js';
import type { TlsFiles } from '../config/security-config.js';
import type { Gateway } from '../gateway/gateway.js';
import { LOGIN_MS } from '../gateway/limits.js';
import { TlsFront } from '../gateway/tls-front.js';
import { type Certificates, readCertificates, serverOptions, watchCertificates } from '../security/certificates.js';

/** One set of certificates for the Kafka port, the admin port and the peer links. Loaded only if TLS is on. */
export class NodeTls {
  certificates: Certificates;
  private adminServer: Server | undefined;

  constructor(private readonly files: TlsFiles) {
    this.certificates = readCertificates(files);
  }

  readonly createAdminServer = (options: ServerOptions): Server => {
    this.adminServer = createServer({ ...options, ...serverOptions(this.certificates), handshakeTimeout: LOGIN_MS });
    return this.adminServer.on('secureConnection', (socket) => socket.disableRenegotiation());
  };

  /** Turns TLS on for clients, and hands renewed certificates to every port until the result is called. */
  protect(gateway: Gateway, threads: ShardThreads, logger: Logger): () => void {
    const front = new TlsFront(this.certificates);
    gateway.secure(front);
    return watchCertificates(this.files, logger, (renewed) => {
      this.certificates = renewed;
      front.renew(renewed);
      this.adminServer?.setSecureContext(renewed);
      return threads.renewTls(renewed);
    });
  }
}
