/** What a restore needs besides records: topics, settings and group offsets. The controller's leader saves them. */
import { NO_NODE, OverrideList } from '../../ipc/cluster/changes.js';
import { OFFSETS_TOPIC } from '../../ipc/cluster/internal-topics.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { array, type Decoded, int64, struct } from '../../ipc/codec/schema.js';
import type { Overrides } from '../../ipc/settings/setting.js';
import { listAll } from '../../storage/objects/object-store.js';
import { targetOf } from '../controller/census.js';
import { confirmedView } from '../controller/index.js';
import { ExportOffsets, type GroupOffsets, GroupOffsetsType } from '../groups/offsets/backup.js';
import type { Tenure } from '../machines/machine.js';
import { SAVED_TOPIC } from '../messages/archive.js';
import { type Bucket, removeFolder } from './bucket.js';
import { CLUSTER_FOLDER, padded, TOPICS_FOLDER } from './layout.js';
import { publish } from './series.js';
import { Stored } from './stored.js';

export const CATALOGUE_FOLDER = `${CLUSTER_FOLDER}catalogue/`;
export const OFFSETS_FOLDER = `${CLUSTER_FOLDER}offsets/`;

const TOPIC_ID = /^[\w-]{22}$/;

const CatalogueType = struct({ nextProducerId: int64, defaults: OverrideList, topics: array(struct(SAVED_TOPIC)) });
export type Catalogue = Decoded<typeof CatalogueType>;
export const storedCatalogue = new Stored(CatalogueType);
export const storedOffsets = new Stored(array(GroupOffsetsType));

function toList(overrides: Overrides = {}): { name: string; value: string }[] {
  return Object.entries(overrides).map(([name, value]) => ({ name, value }));
}

function catalogueOf(view: ClusterView): Catalogue {
  const topics = [...view.topics.values()].filter(({ internal }) => !internal);
  return {
    nextProducerId: view.counters.nextProducerId,
    defaults: toList(view.brokerOverrides.get(NO_NODE)),
    topics: topics.map(({ id, name, partitions, overrides }) => ({
      id,
      name,
      partitions: partitions.length,
      replicationFactor: Math.max(1, ...partitions.slice(0, 1).map((first) => targetOf(first).length)),
      settings: toList(overrides),
    })),
  };
}

/** For one tenure of the controller's leader. The methods reject with a fault of the store, and may be repeated. */
export class ClusterBackup {
  /** The topics in the newest catalogue of this tenure. */
  private savedTopics: ReadonlySet<string> | null = null;
  private savedCatalogue: { edition: number; nextProducerId: number } | null = null;
  private savedOffsets: Buffer | null = null;
  private readonly exported = new Map<number, { version: number; groups: GroupOffsets[] }>();
  private hasNewOffsets = true;
  private removalDueMs = 0;
  private sequence = 0;

  constructor(
    private readonly bucket: Bucket,
    readonly tenure: Tenure,
  ) {}

  /** `edition` changes whenever a topic does. */
  async saveCatalogue(edition: number): Promise<void> {
    const { view } = this.bucket.shard;
    const saved = this.savedCatalogue;
    if (saved?.edition === edition && saved.nextProducerId === view.counters.nextProducerId) return;
    const confirmed = await confirmedView(this.bucket.shard);
    if (confirmed === null) return;
    const catalogue = catalogueOf(confirmed);
    await this.save(CATALOGUE_FOLDER, storedCatalogue.encode(catalogue));
    this.savedCatalogue = { edition, nextProducerId: catalogue.nextProducerId };
    if (catalogue.topics.length < (this.savedTopics?.size ?? 0)) this.removalDueMs = 0;
    this.savedTopics = new Set(catalogue.topics.map(({ id }) => id));
  }

  /** A coordinator that does not answer keeps what it said last, but nothing is saved until each has answered once. */
  async saveOffsets(): Promise<void> {
    const { shard } = this.bucket;
    const raftGroups = shard.view.topic(OFFSETS_TOPIC)?.partitions.map(({ group }) => group) ?? [];
    const exporting = raftGroups.map(async (raftGroup) => {
      const knownVersion = this.exported.get(raftGroup)?.version ?? -1;
      const reply = await shard.askLeader(raftGroup, ExportOffsets, { raftGroup, knownVersion });
      if (reply === null || reply.version <= knownVersion) return;
      this.exported.set(raftGroup, reply);
      this.hasNewOffsets = true;
    });
    await Promise.all(exporting);
    if (!this.hasNewOffsets || raftGroups.length === 0 || !raftGroups.every((group) => this.exported.has(group)))
      return;
    const body = storedOffsets.encode(raftGroups.flatMap((group) => this.exported.get(group)?.groups ?? []));
    if (!this.savedOffsets?.equals(body)) await this.save(OFFSETS_FOLDER, body);
    this.savedOffsets = body;
    this.hasNewOffsets = false;
  }

  /** It is repeated, since a leader that had not heard of the deletion may have finished an upload after it. */
  async removeDeletedTopics(): Promise<void> {
    const { store, shard } = this.bucket;
    if (this.savedTopics === null || shard.clock.monotonic() < this.removalDueMs) return;
    this.removalDueMs = shard.clock.monotonic() + shard.settings['remote.log.manager.task.interval.ms'];
    const folders = await listAll(store, TOPICS_FOLDER);
    // A topic exists before its first object does, so one that is missing from a view taken after the listing is deleted.
    const view = await confirmedView(shard);
    if (view === null) return;
    const deleted = folders.filter(
      ({ name }) => TOPIC_ID.test(name) && !view.topicById(name) && !this.savedTopics?.has(name),
    );
    for (const { name } of deleted) await removeFolder(this.bucket, `${TOPICS_FOLDER}${name}/`);
  }

  private async save(folder: string, body: Buffer): Promise<void> {
    const { generation } = await this.bucket.ownership.confirm();
    const name = [generation, this.tenure.term, this.sequence++].map(padded).join('-');
    await publish(this.bucket, folder, name, body, null);
  }
}
