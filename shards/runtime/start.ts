import { installAnnouncements } from './announcements.js';
import { installHosting } from './hosting.js';
import { RunningShard } from './running-shard.js';
import type { Environment, Shard } from './shard.js';

/** Each registers its handlers and says what runs on the replicas of its kind. */
const AREAS: readonly ((shard: Shard) => void)[] = [installAnnouncements, installHosting];

/** Resolves once the shard's logs are recovered and flushed. */
export async function startShard(environment: Environment): Promise<RunningShard> {
  const shard = new RunningShard(environment);
  for (const install of AREAS) install(shard);
  await shard.start();
  return shard;
}
