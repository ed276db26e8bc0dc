import { Histogram } from '../../ipc/histogram.js';

/** The requests of one API that have been answered. */
export class ApiTraffic {
  /** From the start of a request to its answer. A long poll counts its wait. */
  readonly microseconds = new Histogram();
  requestBytes = 0;
  replyBytes = 0;

  constructor(readonly api: string) {}
}

export class Traffic {
  private readonly byKey: (ApiTraffic | undefined)[] = [];

  /** Only those that have been used. */
  get apis(): ApiTraffic[] {
    return this.byKey.filter((traffic) => traffic !== undefined);
  }

  record(api: { key: number; name: string }, durationMs: number, requestBytes: number, replyBytes: number): void {
    let traffic = this.byKey[api.key];
    if (traffic === undefined) {
      traffic = new ApiTraffic(api.name);
      this.byKey[api.key] = traffic;
    }
    traffic.microseconds.record(durationMs * 1000);
    traffic.requestBytes += requestBytes;
    traffic.replyBytes += replyBytes;
  }
}
