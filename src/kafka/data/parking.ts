/**
 * Partitions that a session has read to their end are parked: fetches leave them out until their shard reports a
 * change. A fetch then costs as much as its partitions with news, however many the session follows.
 */
import { PartitionStirred } from '../../../shards/messages/partitions.js';
import { perBroker } from '../broker.js';

export interface Parked {
  readonly group: number;
  onStirred(): void;
}

export class Parking {
  private readonly byGroup = new Map<number, Set<Parked>>();

  add(parked: Parked): void {
    this.byGroup.set(parked.group, (this.byGroup.get(parked.group) ?? new Set<Parked>()).add(parked));
  }

  remove(parked: Parked): void {
    const all = this.byGroup.get(parked.group);
    if (all?.delete(parked) && all.size === 0) this.byGroup.delete(parked.group);
  }

  stir(group: number): void {
    const all = this.byGroup.get(group) ?? [];
    this.byGroup.delete(group);
    for (const parked of all) parked.onStirred();
  }
}

export const parkingOf = perBroker(({ shards }) => {
  const parking = new Parking();
  shards.handlers.onNotice(PartitionStirred, (group) => parking.stir(group));
  return parking;
});
