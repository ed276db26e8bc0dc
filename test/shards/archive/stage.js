import { IncrementalAlterConfigs } from '#ipc/kafka/apis/incremental-alter-configs.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { SimulatedConsumer } from '../../simulation/consumer.js';
import { SimulatedProducer } from '../../simulation/producer.js';
import { isUploaded, publishedIn, TIERED, withBucket } from '../../simulation/tiered.js';

export const TOPIC = 'events';

export function valueAt(offset) {
  return `value ${offset}`.padEnd(300, '.');
}

export function range(from, to) {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

/** A simulated cluster with one tiered partition. Every method runs the clock until it is done. */
export class Stage {
  static async create({ configs = {}, ...options } = {}) {
    const cluster = await SimulatedCluster.start(withBucket(options));
    await cluster.run(cluster.createTopic(TOPIC, { configs: { ...TIERED, ...configs } }));
    await cluster.settle();
    return new Stage(cluster);
  }

  constructor(cluster) {
    this.cluster = cluster;
    this.bucket = cluster.bucket;
    this.group = cluster.groupOf(TOPIC);
    this.topicId = cluster.view.topic(TOPIC).id;
    this.consumer = new SimulatedConsumer(cluster.client, TOPIC);
  }

  get leader() {
    return this.cluster.leaderOf(this.group);
  }

  get published() {
    return publishedIn(this.bucket, this.topicId);
  }

  get errors() {
    return this.cluster.nodes.flatMap(({ logs }) =>
      logs.filter(({ level }) => level === 'error').map(({ message }) => message),
    );
  }

  async send(records) {
    this.producer ??= await this.cluster.run(SimulatedProducer.create(this.cluster.client, TOPIC));
    return (await this.cluster.run(this.producer.send([this.producer.batch(records)])))[0];
  }

  /** Batches of two records, whose values follow from their offsets. */
  async write(batches, timestampAt = () => undefined) {
    for (let left = batches; left > 0; left--) {
      await this.cluster.until(() => this.leader !== undefined);
      const offsets = range(this.leader.log.kafkaEnd, this.leader.log.kafkaEnd + 2);
      await this.send(offsets.map((offset) => ({ value: valueAt(offset), timestamp: timestampAt(offset) })));
    }
  }

  untilUploaded() {
    return this.cluster.until(() => isUploaded(this.cluster, TOPIC));
  }

  /** Until all records are in the bucket, and the sealed segments have left every disk. */
  async untilEvicted() {
    await this.untilUploaded();
    await this.cluster.until(() => this.cluster.replicasOf(this.group).every(({ log }) => log.segments.length <= 1));
  }

  /** Until the partition's folder holds exactly what its manifest needs. */
  untilTidy() {
    return this.cluster.until(() => this.bucket.keys(this.published.folder).join() === this.published.needed.join());
  }

  /** The offset of every record, or its text if that is not the value for its offset. */
  async readAll() {
    const records = await this.cluster.run(this.consumer.readAll());
    return records.map(({ offset, value }) => (String(value) === valueAt(offset) ? offset : String(value)));
  }

  askLeader(api, request) {
    return this.cluster.run(this.cluster.client.send(this.leader.leader, api, request));
  }

  async configure(configs) {
    const edits = Object.entries(configs).map(([name, value]) => ({ name, configOperation: 0, value: String(value) }));
    const resources = [{ resourceType: 2, resourceName: TOPIC, configs: edits }];
    const { responses } = await this.askLeader(IncrementalAlterConfigs, { resources });
    if (responses[0].errorCode !== 0) throw new Error(responses[0].errorMessage);
  }

  async changeLeader() {
    const { term } = this.leader;
    await this.cluster.settle();
    this.leader.handOver();
    await this.cluster.until(() => this.leader?.term > term);
    await this.cluster.settle();
    this.cluster.client.forget();
  }

  statistics() {
    const all = this.cluster.nodes.flatMap(({ shards }) => shards.map(({ reporters }) => reporters.archive()));
    return Object.fromEntries(
      Object.keys(all[0]).map((name) => [name, all.reduce((sum, each) => sum + each[name], 0)]),
    );
  }
}
