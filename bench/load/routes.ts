import type { Client, TopicMetadata } from '../../ipc/client/client.js';
import type { Connection } from '../../ipc/client/connection.js';
import { partitionIndexes } from '../../ipc/client/topics.js';

/** One node, and the partitions that it leads. */
export interface Route {
  readonly partitions: readonly number[];
  connect(): Promise<Connection>;
}

export async function routesOf(client: Client, topic: TopicMetadata): Promise<Route[]> {
  const led = await client.retry(async () => {
    await client.metadata([topic.name]);
    return client.byLeader(topic.name, partitionIndexes(topic));
  });
  return [...led].map(([{ address }, partitions]) => ({ partitions, connect: () => client.connect(address) }));
}

/** `items` in pieces of `size`. */
export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** Deals `items` to `hands`, like cards. If they are too few, they are dealt again until each hand has one. */
export function deal<T>(items: readonly T[], hands: number): T[][] {
  const dealt = Array.from({ length: hands }, (): T[] => []);
  for (let index = 0; index < Math.max(items.length, hands); index++) {
    dealt[index % hands]?.push(items[index % items.length] as T);
  }
  return dealt;
}
