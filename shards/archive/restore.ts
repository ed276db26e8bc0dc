/** Brings a cluster back from the bucket. Every step can be repeated, so a restore that was cut short just starts again. */
import pLimit from 'p-limit';
import { sleep } from '../../ipc/clock.js';
import { OFFSETS_TOPIC } from '../../ipc/cluster/internal-topics.js';
import type { Operation } from '../../ipc/cluster/operation.js';
import { untilEach, untilView } from '../../ipc/cluster/wait.js';
import type { AnyType, Encodable } from '../../ipc/codec/schema.js';
import { OperatorError } from '../../ipc/errors.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { advance } from '../../storage/offsets.js';
import { submitOne } from '../controller/client.js';
import { type GroupOffsets, ImportOffsets } from '../groups/offsets/backup.js';
import { RestoreTopic } from '../messages/archive.js';
import { AlterSettings, CreateTopic, SettingEdit, SettingsOwner } from '../messages/controller.js';
import type { Shard } from '../runtime/shard.js';
import type { Bucket } from './bucket.js';
import { CATALOGUE_FOLDER, type Catalogue, OFFSETS_FOLDER, storedCatalogue, storedOffsets } from './cluster-backup.js';
import { DOWNLOADS_AT_ONCE } from './downloads.js';
import { extentKey, manifestFolder, newAttempt, OWNER_KEY, partitionFolder } from './layout.js';
import { type Manifest, nextManifest } from './manifest.js';
import { origins } from './origin.js';
import { encodeOwner, type Owner, RECHECK_MS } from './owner.js';
import { buildPage } from './pages.js';
import { readNewest } from './series.js';
import { storedManifest } from './stored.js';

const TIMEOUT_MS = 10_000;
/** For requests that the old cluster began just before it noticed. */
const IN_FLIGHT_MS = 1000;
/** The old cluster may have given out ids that the bucket never heard of, to producers that are still running. */
const PRODUCER_ID_MARGIN = 1_000_000;

/** This node has ceased to lead the controller, or the cluster was too slow. Whoever leads now starts again. */
export class RestoreInterrupted extends Error {}

async function operate<Item extends AnyType, Value extends AnyType>(
  shard: Shard,
  operation: Operation<Item, Value>,
  item: Encodable<Item>,
  subject: string,
): Promise<void> {
  const { errorCode, errorMessage } = await submitOne(shard, operation, item, TIMEOUT_MS);
  if (errorCode === ErrorCode.requestTimedOut) throw new RestoreInterrupted();
  if (errorCode !== ErrorCode.none) throw new OperatorError(`Cannot restore ${subject}: ${errorMessage}`);
}

/** Aborts what was open, and folds the extents into one page, so that the manifest is small enough for the view. */
async function inherit({ store, shard }: Bucket, folder: string): Promise<Manifest | null> {
  const found = await readNewest(store, manifestFolder(folder), storedManifest);
  if (found === null) return null;
  const lastOffset = advance(found.endOffset, -1);
  const abandoned = [...found.abandoned, ...found.openTransactions.map((open) => ({ ...open, lastOffset }))];
  const manifest = { ...found, abandoned, openTransactions: [] };
  if (manifest.extents.length <= 1) return { ...manifest, revision: manifest.revision + 1 };
  const { body, command } = buildPage(manifest, manifest.extents, newAttempt(shard.random));
  await store.put(extentKey(folder, command.page), body);
  return nextManifest(manifest, command);
}

class Restore {
  private readonly shard: Shard;
  private readonly slots = pLimit(DOWNLOADS_AT_ONCE);

  constructor(
    private readonly bucket: Bucket,
    private readonly isLeading: () => boolean,
  ) {
    this.shard = bucket.shard;
  }

  async run(previous: Owner | null): Promise<void> {
    const { store } = this.bucket;
    const { view, clock, logger } = this.shard;
    await this.readCatalogue();
    // Without an owner, the time stands in for a count of restores, since it is surely higher.
    const generation = previous === null ? clock.now() : previous.generation + 1;
    const owner: Owner = { format: 1, clusterId: view.clusterId, generation, restoring: true };
    await this.step(() => store.put(OWNER_KEY, encodeOwner(owner)));
    // An old cluster that still runs would take the pages that a restore writes for garbage.
    await sleep(clock, RECHECK_MS + IN_FLIGHT_MS);
    const catalogue = await this.step(() => this.readCatalogue());
    logger.info(`Restoring ${catalogue.topics.length} topics from ${store.url}`);

    // First, so that no topic lives under another retention than its own even for a moment.
    const edits = catalogue.defaults.map((pair) => ({ ...pair, edit: SettingEdit.set }));
    await operate(
      this.shard,
      AlterSettings,
      { owner: SettingsOwner.broker, name: '', replace: false, edits },
      'the defaults',
    );
    await Promise.all(catalogue.topics.map((topic) => this.restoreTopic(topic, catalogue.nextProducerId)));
    await this.expect(
      untilEach(view, clock, TIMEOUT_MS, catalogue.topics, ({ id }) => view.topicById(id) !== undefined),
    );
    const groups = (await readNewest(store, OFFSETS_FOLDER, storedOffsets)) ?? [];
    if (groups.length > 0) await this.createOffsetsTopic();
    await this.slots.map(groups, (group) => this.step(() => this.restoreGroup(group)));

    await this.step(() => store.put(OWNER_KEY, encodeOwner({ ...owner, restoring: false })));
    logger.info(`Restored ${catalogue.topics.length} topics and the offsets of ${groups.length} groups`);
  }

  private async readCatalogue(): Promise<Catalogue> {
    const { store } = this.bucket;
    const catalogue = await readNewest(store, CATALOGUE_FOLDER, storedCatalogue);
    if (catalogue !== null) return catalogue;
    throw new OperatorError(`${store.url} holds no cluster to restore. Check the prefix, or leave out --restore.`);
  }

  private step<T>(action: () => Promise<T>): Promise<T> {
    return this.isLeading() ? action() : Promise.reject(new RestoreInterrupted());
  }

  private async expect(outcome: Promise<boolean | null>): Promise<void> {
    if (!(await outcome)) throw new RestoreInterrupted();
  }

  private async restoreTopic(topic: Catalogue['topics'][number], nextProducerId: number): Promise<void> {
    if (this.shard.view.topicById(topic.id) !== undefined) return;
    const folders = Array.from({ length: topic.partitions }, (_, index) => partitionFolder(topic.id, index));
    const manifests = await this.slots.map(folders, (folder) => this.step(() => inherit(this.bucket, folder)));
    const highest = manifests.reduce((id, manifest) => Math.max(id, manifest?.highestProducerId ?? -1), nextProducerId);
    const rows = manifests.flatMap((manifest, index) =>
      manifest === null ? [] : [origins.put(folders[index] as string, manifest)],
    );
    const item = { ...topic, rows, nextProducerId: highest + PRODUCER_ID_MARGIN };
    await this.step(() => operate(this.shard, RestoreTopic, item, `the topic ${topic.name}`));
  }

  private async createOffsetsTopic(): Promise<void> {
    const { view, clock } = this.shard;
    // The cluster's id is as unique as a topic's, and is the same for every attempt.
    await operate(this.shard, CreateTopic, { id: view.clusterId, name: OFFSETS_TOPIC }, OFFSETS_TOPIC);
    await this.expect(untilView(view, clock, TIMEOUT_MS, () => view.topic(OFFSETS_TOPIC) !== undefined));
    const groups = view.topic(OFFSETS_TOPIC)?.partitions.map(({ group }) => group) ?? [];
    await this.expect(untilEach(view, clock, TIMEOUT_MS, groups, (group) => view.leaderOf(group) >= 0));
  }

  /** An offset past what was uploaded would skip the records that are written there from now on. */
  private async restoreGroup({ groupId, topics: saved }: GroupOffsets): Promise<void> {
    const { view } = this.shard;
    const topics = saved.flatMap(({ topicId, partitions }) => {
      const topic = view.topicById(topicId);
      if (topic?.partitions[0] === undefined) return [];
      const offsets = partitions
        .filter(({ partitionIndex }) => partitionIndex < topic.partitions.length)
        .map((offset) => {
          const end = view.row(origins, partitionFolder(topicId, offset.partitionIndex))?.endOffset ?? 0;
          return { ...offset, committedOffset: Math.min(offset.committedOffset, end), committedLeaderEpoch: -1 };
        });
      return [{ name: topic.name, firstGroup: topic.partitions[0].group, partitions: offsets }];
    });
    const raftGroup = view.partitionFor(OFFSETS_TOPIC, groupId)?.group;
    if (topics.length === 0 || raftGroup === undefined) return;
    await this.expect(this.shard.askLeader(raftGroup, ImportOffsets, { raftGroup, groupId, topics }));
  }
}

/** For the controller's leader. Rejects with a fault of the store or of an object, an `OperatorError`, or `RestoreInterrupted`. */
export async function restore(bucket: Bucket, previous: Owner | null, isLeading: () => boolean): Promise<void> {
  let isOver = false;
  // What is still queued after a failure must not run beside the next attempt.
  await new Restore(bucket, () => !isOver && isLeading()).run(previous).finally(() => {
    isOver = true;
  });
}
