import type { TopicSettings } from '../../ipc/settings/topic.js';
import { type KafkaOffset, later } from '../../storage/offsets.js';
import type { RemoteLog } from './remote-log.js';

/**
 * Where the archive should begin under `retention.ms` and `retention.bytes`. As with Kafka's segments, an object goes
 * once all of it is too old, or once the partition is large enough without it.
 */
export async function retainedFrom(
  remote: RemoteLog,
  settings: TopicSettings,
  nowMs: number,
  unarchivedBytes: number,
): Promise<KafkaOffset> {
  const { startOffset, endOffset, endPosition } = remote.manifest;
  const { 'retention.ms': retentionMs, 'retention.bytes': retentionBytes } = settings;
  if (!settings['cleanup.policy'].includes('delete') || (retentionMs < 0 && retentionBytes < 0)) return startOffset;
  const oldestMs = retentionMs < 0 ? -Infinity : nowMs - retentionMs;
  const lowestPosition = retentionBytes < 0 ? -Infinity : endPosition + unarchivedBytes - retentionBytes;
  const byAge = await remote.find(({ agesFromMs }) => agesFromMs >= oldestMs);
  const bySize = await remote.find((extent) => extent.endPosition > lowestPosition);
  return later(startOffset, later(byAge?.baseOffset ?? endOffset, bySize?.baseOffset ?? endOffset));
}
