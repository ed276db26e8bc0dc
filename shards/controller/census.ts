import { nodesOf } from '../../ipc/cluster/difference.js';
import type { ClusterView, Partition, ViewEvent } from '../../ipc/cluster/view.js';
import type { Overrides } from '../../ipc/settings/setting.js';
import { Load } from './placement/load.js';

/** Where a partition is meant to end up. */
export function targetOf({ reassignment, replicas }: Partition): number[] {
  return reassignment?.target ?? nodesOf(replicas);
}

export function valueBytes(overrides: Overrides): number {
  return Object.values(overrides).reduce((sum, value) => sum + Buffer.byteLength(value), 0);
}

/** Kafka's metrics write "." as "_", so it refuses two topics that differ in nothing else. */
function metricName(topicName: string): string {
  return topicName.replaceAll('.', '_');
}

/** Figures about a view, kept current as it changes, so that no operation has to walk every partition. */
export class Census {
  /** Counts each partition where it is meant to end up. */
  readonly load = new Load();
  /** Partitions whose replicas are being added or removed. */
  readonly moving = new Set<Partition>();
  /** The values of all topics' own settings. */
  settingBytes = 0;
  private readonly settingBytesByName = new Map<string, number>();
  private readonly counted = new Map<number, { partition: Partition; target: number[] }>();
  private readonly byMetricName = new Map<string, string>();

  /** `view` must still be empty. */
  constructor(private readonly view: ClusterView) {
    view.onChange((event) => this.update(event));
  }

  /** The existing topic that `name` would be confused with. */
  collisionOf(name: string): string | undefined {
    const other = this.byMetricName.get(metricName(name));
    return other !== undefined && this.view.topic(other) !== undefined ? other : undefined;
  }

  private countSettings(name: string): void {
    const bytes = valueBytes(this.view.topic(name)?.overrides ?? {});
    this.settingBytes += bytes - (this.settingBytesByName.get(name) ?? 0);
    if (bytes > 0) this.settingBytesByName.set(name, bytes);
    else this.settingBytesByName.delete(name);
  }

  private update({ groups, topics }: ViewEvent): void {
    for (const { name } of topics) {
      this.countSettings(name);
      if (this.view.topic(name) !== undefined) this.byMetricName.set(metricName(name), name);
      else if (this.collisionOf(name) === undefined) this.byMetricName.delete(metricName(name));
    }
    for (const group of groups) {
      const old = this.counted.get(group);
      if (old !== undefined) {
        this.load.remove(old.target);
        this.moving.delete(old.partition);
        this.counted.delete(group);
      }
      const partition = this.view.partition(group);
      if (partition === undefined) continue;
      const target = targetOf(partition);
      this.load.add(target);
      this.counted.set(group, { partition, target });
      if (partition.reassignment !== null || partition.leaving.length > 0) this.moving.add(partition);
    }
  }
}
