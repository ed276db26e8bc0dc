import { installArchive } from '../archive/index.js';
import { installController } from '../controller/index.js';
import { installGroups } from '../groups/install.js';
import { installLifecycle } from '../lifecycle/index.js';
import { installPartitions } from '../partition/index.js';
import { installTransactions } from '../transactions/install.js';
import { installAnnouncements } from './announcements.js';
import { installHosting } from './hosting.js';
import { installRelay } from './relay.js';
import { RunningShard } from './running-shard.js';
import type { Environment, Shard } from './shard.js';

/** Each registers its handlers and says what runs on the replicas of its kind. */
export const AREAS: readonly ((shard: Shard) => void)[] = [
  installAnnouncements,
  installHosting,
  installController,
  installRelay,
  installPartitions,
  installLifecycle,
  installArchive,
  installGroups,
  installTransactions,
];

/** Resolves once the shard's logs are recovered and flushed. */
export async function startShard(environment: Environment, areas = AREAS): Promise<RunningShard> {
  const shard = new RunningShard(environment);
  for (const install of areas) install(shard);
  await shard.start();
  return shard;
}
