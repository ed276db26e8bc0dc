import assert from 'node:assert';
import { DecodeError } from '../../ipc/codec/reader.js';
import { apiVersionsHandlers } from '../kafka/api-versions.js';
import type { Feature, Handler } from '../kafka/handler.js';

/** Finds the handler of a request. ApiVersions is added here, so that it advertises exactly what is served. */
export class Router {
  readonly handlers: readonly Handler[];
  private readonly byKey: (Handler | undefined)[] = [];
  private readonly tooNew: Handler;

  constructor(served: readonly Handler[], features: readonly Feature[]) {
    const { supported, tooNew } = apiVersionsHandlers(served, features);
    this.handlers = [supported, ...served];
    this.tooNew = tooNew;
    for (const handler of this.handlers) {
      assert(this.byKey[handler.api.key] === undefined, `${handler.api.name} has two handlers`);
      this.byKey[handler.api.key] = handler;
    }
  }

  /** Throws a DecodeError for what is not served, since no reply could be encoded for it. */
  find(key: number, version: number): Handler {
    const handler = this.byKey[key];
    if (handler === undefined) throw new DecodeError(`no API has the key ${key}`);
    const { name, versions } = handler.api;
    if (version >= versions[0] && version <= versions[1]) return handler;
    if (key === this.tooNew.api.key) return this.tooNew;
    throw new DecodeError(`${name} has versions ${versions[0]} to ${versions[1]}, not ${version}`);
  }
}
