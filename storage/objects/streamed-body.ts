import { ClientRequest } from 'node:http';
import { Readable } from 'node:stream';
import { type Body, piecesOf } from './object-store.js';

/** One attempt's body. All of it is at hand at once, so that a socket takes many pieces in one call. */
class Attempt extends Readable {
  private request: ClientRequest | null = null;

  constructor(body: Body) {
    super({ read() {} });
    for (const piece of piecesOf(body)) this.push(piece);
    this.push(null);
  }

  override pipe<T extends NodeJS.WritableStream>(destination: T, options?: { end?: boolean }): T {
    if (destination instanceof ClientRequest) this.request = destination;
    return super.pipe(destination, options);
  }

  /** Neither SDK ends a request that was answered early. It would keep its socket, and go on reading the body's memory. */
  stop(): void {
    if (this.request?.writableFinished === false) this.request.destroy();
    this.destroy();
  }
}

/** Runs `send`, which opens a stream of `body` for each attempt. Nothing reads the body once this has settled. */
export async function withStreamsOf<T>(body: Body, send: (open: () => Readable) => Promise<T>): Promise<T> {
  const attempts: Attempt[] = [];
  try {
    return await send(() => {
      const attempt = new Attempt(body);
      attempts.push(attempt);
      return attempt;
    });
  } finally {
    for (const attempt of attempts) attempt.stop();
  }
}
