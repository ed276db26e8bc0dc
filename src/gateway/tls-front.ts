import { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { createServer, type Server, type TLSSocket } from 'node:tls';
import { hostOf } from '../config/address.js';
import { type Certificates, serverOptions } from '../security/certificates.js';
import { LOGIN_MS } from './limits.js';

/** Takes accepted sockets through the TLS handshake. */
export class TlsFront extends EventEmitter<{ secured: [TLSSocket]; failed: [host: string, fault: string] }> {
  private readonly server: Server;

  constructor(certificates: Certificates) {
    super();
    this.server = createServer({ ...serverOptions(certificates), handshakeTimeout: LOGIN_MS }, (socket) => {
      socket.disableRenegotiation();
      socket.allowHalfOpen = true;
      this.emit('secured', socket);
    });
    this.server.on('tlsClientError', (error: NodeJS.ErrnoException & { reason?: string }, socket) => {
      // Load balancers check a port by connecting and leaving.
      if (error.code !== 'ECONNRESET') {
        this.emit('failed', hostOf(socket) ?? 'unknown', `its TLS handshake failed: ${error.reason ?? error.message}`);
      }
      socket.destroy();
    });
  }

  accept(socket: Socket): void {
    this.server.emit('connection', socket);
  }

  renew(certificates: Certificates): void {
    this.server.setSecureContext(certificates);
  }
}
