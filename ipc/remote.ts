/** Calls between threads. Given a bare port, comlink asks for `MessageEvent`s, for which Node loads its HTTP client. */
import type { MessagePort } from 'node:worker_threads';
import { type Endpoint, expose, type Remote, wrap } from 'comlink';
import adapter from 'comlink/dist/umd/node-adapter.js';

/** The package declares a default export, but its module is the function itself. */
const endpointOf = adapter as unknown as (port: MessagePort) => Endpoint;

export function offer(methods: object, port: MessagePort): void {
  expose(methods, endpointOf(port));
}

export function remoteAt<Methods>(port: MessagePort): Remote<Methods> {
  return wrap<Methods>(endpointOf(port));
}
