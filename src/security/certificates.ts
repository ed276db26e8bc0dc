/** Reads the TLS files, and again whenever they change. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync, unwatchFile, watchFile } from 'node:fs';
import { createSecureContext, type TlsOptions } from 'node:tls';
import type { Logger } from 'pino';
import { OperatorError } from '../../ipc/errors.js';
import type { TlsFiles } from '../config/security-config.js';

/** Polling follows the symbolic links that Kubernetes and certbot swap, which change events do not. */
const POLL_MS = 1000;

/** In PEM. */
export interface Certificates {
  readonly cert: string;
  readonly key: string;
  readonly ca: string | undefined;
}

/** Whether a client needs a certificate is decided after the handshake, since SASL or `/ready` may do without. */
export function serverOptions(certificates: Certificates): TlsOptions {
  return { ...certificates, requestCert: certificates.ca !== undefined, rejectUnauthorized: false };
}

function checked<T>(subject: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const { reason, message } = error as Error & { reason?: string };
    throw new OperatorError(
      `Cannot use ${subject}: ${reason ?? message}. Give PEM files, the key without a passphrase.`,
    );
  }
}

export function readCertificates(files: TlsFiles): Certificates {
  const readCertificate = (flag: string, path: string): string =>
    checked(`${flag} ${path}`, () => {
      const text = readFileSync(path, 'utf8');
      // A secure context takes a file without any certificate, and then fails every handshake.
      new X509Certificate(text);
      return text;
    });
  const cert = readCertificate('--tls-cert', files.cert);
  const ca = files.ca === null ? undefined : readCertificate('--tls-ca', files.ca);
  return checked(`--tls-key ${files.key} with this certificate`, () => {
    const certificates = { cert, key: readFileSync(files.key, 'utf8'), ca };
    createSecureContext(certificates);
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(certificates.key)))
      throw new Error('they are no pair');
    return certificates;
  });
}

/** Files that do not work together, as halfway through a renewal, leave the old ones in use. The result ends the watch. */
export function watchCertificates(
  files: TlsFiles,
  logger: Logger,
  use: (renewed: Certificates) => Promise<void>,
): () => void {
  const reload = async (): Promise<void> => {
    try {
      await use(readCertificates(files));
      logger.info('Reloaded the TLS certificates');
    } catch (error) {
      if (!(error instanceof OperatorError)) throw error;
      logger.warn(`Keeping the old TLS certificates. ${error.message}`);
    }
  };
  const paths = [files.cert, files.key, files.ca].filter((path) => path !== null);
  for (const path of paths) watchFile(path, { interval: POLL_MS }, reload);
  return () => {
    for (const path of paths) unwatchFile(path, reload);
  };
}
