import { isMainThread, parentPort, workerData } from 'node:worker_threads';
import { call } from '#ipc/calls/declare.js';
import { Handlers } from '#ipc/calls/handlers.js';
import { bytes } from '#ipc/codec/schema.js';
import { RingExchange } from '#ipc/ring/exchange.js';

export const Echo = call('test.echo', bytes, bytes);

if (!isMainThread) {
  let received = 0;
  const handlers = new Handlers();
  handlers.onRequest(Echo, (request, from, sequence) => {
    received++;
    from.reply(Echo, sequence, request);
  });
  new (class extends RingExchange {
    close() {
      super.close();
      parentPort.postMessage(received);
    }
  })(workerData, handlers);
  parentPort.ref();
  parentPort.postMessage('ready');
}
