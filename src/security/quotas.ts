import type { Clock } from '../../ipc/clock.js';
import { type Quota, Quotas, quotaKey } from '../../ipc/cluster/security-tables.js';
import type { ClusterView } from '../../ipc/cluster/view.js';

export const QUOTA_KINDS = ['producer_byte_rate', 'consumer_byte_rate'] as const;
export type QuotaKind = (typeof QUOTA_KINDS)[number];

/** Clients choose their own ids, and a default quota gives each id an allowance. The oldest are forgotten. */
const MAX_ALLOWANCES = 20_000;
const MAX_THROTTLE_MS = 2 ** 31 - 1;
/** Longer client ids share an allowance by their beginning. */
const KEPT_ID_LENGTH = 1024;

interface Allowance {
  /** Negative when in debt. */
  bytes: number;
  updatedAt: number;
}

/** What one connection last looked up, so that a request costs no search. */
export interface Meter {
  readonly revision: number;
  readonly principal: string;
  readonly clientId: string;
  readonly bytesPerSecond: number;
  /** Null if no quota applies. */
  readonly allowanceKey: string | null;
}

export type Meters = Partial<Record<QuotaKind, Meter>>;

/**
 * Byte rates on this node, shared by all connections that a quota covers. As in Kafka, a client may run ahead by
 * all quota windows but the current one, and is then delayed until it is back within that.
 */
export class QuotaKeeper {
  isActive = false;
  private revision = 0;
  private readonly allowances = new Map<string, Allowance>();
  private readonly burstSeconds: number;

  constructor(
    private readonly view: ClusterView,
    private readonly clock: Clock,
  ) {
    const { settings } = view;
    this.burstSeconds = Math.max(1, settings['quota.window.num'] - 1) * settings['quota.window.size.seconds'];
    this.refresh();
    view.onChange(({ tables }) => {
      if (tables.has(Quotas.name)) this.refresh();
    });
  }

  /** Counts `bytes`, and returns how long the client must now wait. */
  charge(meters: Meters, kind: QuotaKind, principal: string, clientId: string, bytes: number): number {
    let meter = meters[kind];
    if (meter?.revision !== this.revision || meter.clientId !== clientId || meter.principal !== principal) {
      meter = this.lookUp(kind, principal, clientId);
      meters[kind] = meter;
    }
    const { allowanceKey, bytesPerSecond } = meter;
    if (allowanceKey === null) return 0;

    const now = this.clock.monotonic();
    const allowance = this.allowances.get(allowanceKey) ?? this.open(allowanceKey, now);
    const earnedBytes = ((now - allowance.updatedAt) / 1000) * bytesPerSecond;
    allowance.bytes = Math.min(allowance.bytes + earnedBytes, bytesPerSecond * this.burstSeconds) - bytes;
    allowance.updatedAt = now;
    return Math.min(Math.max(0, Math.ceil((-allowance.bytes / bytesPerSecond) * 1000)), MAX_THROTTLE_MS);
  }

  private refresh(): void {
    this.revision++;
    this.isActive = this.view.rowCount(Quotas) > 0;
    if (!this.isActive) this.allowances.clear();
  }

  private open(key: string, now: number): Allowance {
    if (this.allowances.size >= MAX_ALLOWANCES) this.allowances.delete(this.allowances.keys().next().value as string);
    const allowance = { bytes: Infinity, updatedAt: now };
    this.allowances.set(key, allowance);
    return allowance;
  }

  /** The most specific quota applies, the user counting for more than the client id. */
  private lookUp(kind: QuotaKind, principal: string, clientId: string): Meter {
    const userName = principal.slice(principal.indexOf(':') + 1);
    const narrowing = (name: string): Quota['user'][] => [{ name }, { name: null }, null];
    const quota = narrowing(userName)
      .flatMap((user) => narrowing(clientId).map((client) => this.view.row(Quotas, quotaKey({ user, client, kind }))))
      .find((found) => found !== undefined);
    const sharers = quota && [kind, quota.user && userName, quota.client && clientId.slice(0, KEPT_ID_LENGTH)];
    return {
      revision: this.revision,
      principal,
      clientId,
      bytesPerSecond: quota?.bytesPerSecond ?? Infinity,
      allowanceKey: sharers === undefined ? null : JSON.stringify(sharers),
    };
  }
}
