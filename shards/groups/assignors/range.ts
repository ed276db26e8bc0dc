import type { Partition } from '../../../ipc/cluster/view.js';
import { type Assignor, poolsOf } from './pools.js';

/** Gives each member one run of each topic's partitions, so that topics of equal size are split alike, as joins need. */
export const range: Assignor = (subscribers) => {
  const seats = subscribers.map(({ name }) => ({ name, partitions: [] as Partition[] }));
  for (const { topics, members } of poolsOf(subscribers)) {
    const readers = members.flatMap((index) => seats[index] ?? []).sort((a, b) => (a.name < b.name ? -1 : 1));
    for (const { partitions } of topics) {
      let next = 0;
      for (const [rank, reader] of readers.slice(0, partitions.length).entries()) {
        const end = next + Math.ceil((partitions.length - next) / (readers.length - rank));
        for (const partition of partitions.slice(next, end)) reader.partitions.push(partition);
        next = end;
      }
    }
  }
  return seats.map(({ partitions }) => partitions);
};
