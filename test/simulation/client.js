import { sleep } from '#ipc/clock.js';
import { FindCoordinator } from '#ipc/kafka/apis/find-coordinator.js';
import { Metadata } from '#ipc/kafka/apis/metadata.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import { agree, demand } from './invariants.js';

/** The newest versions that still name topics. */
const VERSIONS = { Produce: 11, Fetch: 12, OffsetCommit: 9, OffsetFetch: 7, DeleteTopics: 5, FindCoordinator: 3 };
const REQUEST_TIMEOUT_MS = 3000;

/** Throws unless `errorCode` is one that a client may be given at this point. */
export function expectError(errorCode, allowed, subject) {
  demand(allowed.includes(errorCode), 'only expected errors', () => `${subject} got ${errorName(errorCode)}`);
}

/** A Kafka client of a simulated cluster. It reaches every running node, whatever cuts lie between the nodes. */
export class SimulatedClient {
  /** The chance that a response is lost after its request has had its effect. */
  lossChance = 0;
  #lastArrivalMs = 0;
  #leaders = new Map();
  #coordinators = new Map();

  constructor(cluster) {
    this.cluster = cluster;
    this.clock = cluster.clock;
    this.random = cluster.random.fork();
  }

  /** Null if no response came, and the outcome is then unknown. Requests arrive in the order of the calls. */
  send(nodeId, api, request, { version = VERSIONS[api.name] ?? api.versions[1], timeoutMs = REQUEST_TIMEOUT_MS } = {}) {
    const { clock, random } = this;
    const bytes = api.requestCodec(version).encode(request);
    this.#lastArrivalMs = Math.max(this.#lastArrivalMs + 0.001, clock.monotonic() + random.between(0.05, 0.5));
    return new Promise((resolve) => {
      let abandon = null;
      const timeout = clock.after(timeoutMs, () => {
        resolve(null);
        abandon?.();
      });
      const respond = (response) => {
        timeout.cancel();
        clock.after(random.between(0.05, 0.5), () => resolve(random.chance(this.lossChance) ? null : response));
      };
      clock.after(this.#lastArrivalMs - clock.monotonic(), () => {
        abandon = this.cluster.nodes[nodeId].serve(api, version, bytes, respond);
      });
    });
  }

  sendToAny(api, request, options) {
    return this.send(this.random.below(this.cluster.nodes.length), api, request, options);
  }

  /** Repeats `attempt`, with pauses, until it gives something other than null, undefined or false. */
  async retry(attempt) {
    for (let pauseMs = 20; ; pauseMs = Math.min(300, pauseMs * 1.5)) {
      const result = await attempt();
      if (result !== null && result !== undefined && result !== false) return result;
      await this.pause(pauseMs);
    }
  }

  /** Waits for up to `longestMs`. */
  pause(longestMs) {
    return sleep(this.clock, this.random.between(0, longestMs));
  }

  /** One node's description of a topic, or null. */
  async describe(topic) {
    const response = await this.sendToAny(Metadata, { topics: [{ name: topic }], allowAutoTopicCreation: false });
    const described = response?.topics[0];
    if (described?.errorCode !== 0) return null;
    for (const { partitionIndex, leaderId, leaderEpoch } of described.partitions) {
      const epoch = `epoch ${leaderEpoch} of partition ${partitionIndex} of ${described.topicId}`;
      if (leaderId >= 0)
        agree(this.cluster.epochs, epoch, leaderId, 'one leader per epoch', () => `the leader in ${epoch}`);
    }
    return described;
  }

  /** The node last heard to lead a partition, until `forget`. */
  leaderOf(topic, partition) {
    return this.#lookUp(this.#leaders, `${topic}/${partition}`, async () => {
      const described = await this.describe(topic);
      return described?.partitions.find(({ partitionIndex }) => partitionIndex === partition)?.leaderId;
    });
  }

  /** `keyType` is 0 for a group and 1 for a transactional id. */
  coordinatorOf(key, keyType = 0) {
    return this.#lookUp(this.#coordinators, `${keyType}/${key}`, async () => {
      const response = await this.sendToAny(FindCoordinator, { key, keyType });
      return response?.errorCode === 0 ? response.nodeId : -1;
    });
  }

  /** Call it after an error or a lost response. */
  forget() {
    this.#leaders.clear();
    this.#coordinators.clear();
  }

  async #lookUp(cache, key, ask) {
    const nodeId = cache.get(key) ?? (await this.retry(() => ask().then((found) => (found >= 0 ? found : null))));
    cache.set(key, nodeId);
    return nodeId;
  }
}
