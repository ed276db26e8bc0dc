// A throwaway certificate authority, made with the openssl command.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Writes into `directory`. `ca`, and `cert` and `key` of what it issues, are paths; `pem` has all three as text. */
export function createAuthority(directory, name = 'authority') {
  const create = (file, subject, ...options) => {
    const [cert, key] = [join(directory, `${file}.crt`), join(directory, `${file}.key`)];
    const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
    execFileSync('openssl', ['req', '-x509', '-days', '2', '-subj', subject, '-out', cert, ...newKey, ...options], {
      stdio: 'pipe',
    });
    return { cert, key };
  };
  const authority = create(name, `/CN=${name}`);
  const issue = (file, subject, ...extensions) => {
    const added = ['basicConstraints=CA:FALSE', ...extensions].flatMap((extension) => ['-addext', extension]);
    const paths = {
      ...create(`${name}-${file}`, subject, '-CA', authority.cert, '-CAkey', authority.key, ...added),
      ca: authority.cert,
    };
    return {
      ...paths,
      pem: Object.fromEntries(Object.entries(paths).map(([part, path]) => [part, readFileSync(path, 'utf8')])),
    };
  };
  return {
    ca: authority.cert,
    node: (node = 'node') =>
      issue(node, `/CN=${node}`, 'subjectAltName=IP:127.0.0.1,DNS:localhost', 'extendedKeyUsage=serverAuth,clientAuth'),
    /** Its principal is `User:CN=<user>,O=Test`. */
    client: (user) => issue(user, `/O=Test/CN=${user}`, 'extendedKeyUsage=clientAuth'),
  };
}
