import assert from 'node:assert';
import { sleep } from '#ipc/clock.js';
import { readRecords } from '#ipc/records/read.js';
import { evictBelow } from '#storage/retention.js';
import { seededRandom } from '../support/random.js';
import { chain, compact, consume, copyLog, flushed, keyed, padded, tableOf } from '../support/store.js';

const [RETAINED, COMPACTED, COPY, DROPPED] = [1, 2, 3, 4];

/** What was done to one log, and how much of that has been promised. */
class Model {
  /** The log as it stands: `{ end, digest, records }` for each entry. */
  entries = [];
  /** The digest of every prefix that the log has ever had. */
  digests = new Set(['']);
  promisedEnd = 0;
  promisedTerm = 0;
  start = 0;

  note(entry) {
    const digest = chain(this.entries.at(-1)?.digest ?? '', entry.bytes);
    const records = entry.type === 0 ? [...readRecords(Buffer.from(entry.bytes))] : [];
    const plain = records.map(({ offset, key, value }) => [offset, key.toString(), value?.toString()]);
    this.entries.push({ end: entry.end, digest, records: plain });
    this.digests.add(digest);
  }

  digestAt(end) {
    return end === 0 ? '' : this.entries.find((entry) => entry.end === end)?.digest;
  }

  recordsBelow(end) {
    return this.entries.filter((entry) => entry.end <= end).flatMap(({ records }) => records);
  }
}

/** Appends, truncations, votes, rolls, checkpoints, retention, compaction, installs and drops, all overlapping. */
export class Workload {
  models = new Map([RETAINED, COMPACTED].map((group) => [group, new Model()]));
  promisedCopyEnd = 0;
  isDropPromised = false;

  /** With `isBulky`, most batches are of a size that goes straight to a segment, and segments take many. */
  constructor(node, seed, stepCount, isBulky = false) {
    this.isBulky = isBulky;
    this.node = node;
    this.random = seededRandom(seed);
    this.stepCount = stepCount;
  }

  async run() {
    const { node, random } = this;
    await node.open();
    const settings = this.isBulky ? { segmentBytes: 150_000, segmentMs: 45 } : { segmentBytes: 30_000 };
    const logs = [RETAINED, COMPACTED, COPY, DROPPED].map((group) => node.create(group, settings));
    let isWriting = true;
    const repeat = async (everyMs, action) => {
      while (isWriting) await sleep(node.clock, everyMs).then(action);
    };
    const chores = [
      repeat(17, () => this.#retain(logs[0])),
      repeat(23, () => compact(logs[1], { deleteRetentionMs: 10 }, { mapBytes: 300 })),
      repeat(41, () => this.#copy(logs[1], logs[2])),
      repeat(9, () => this.#check(logs[0])),
      this.#fillAndDrop(logs[3]),
    ];
    for (let step = 0; step < this.stepCount; step++) {
      this.#step(random.pick(logs.slice(0, 2)));
      await sleep(node.clock, random.between(0, 2));
    }
    isWriting = false;
    await Promise.all(chores);
    await node.store.close();
  }

  /** Checks a node that has recovered from a cut. */
  async verify() {
    const { node } = this;
    for (const [group, model] of this.models) {
      const log = node.log(group);
      if (!log) {
        assert(model.promisedEnd === 0 && model.promisedTerm === 0, `log ${group} is gone`);
        continue;
      }
      assert.equal(log.damage, null);
      assert(log.term >= model.promisedTerm, 'a vote was forgotten');
      let { digest } = log.owner;
      assert.equal(digest, model.digestAt(log.committed), 'the snapshot is not that of the committed entries');
      let reachesPromise = log.committed >= model.promisedEnd;
      for (const entry of log.pendingEntries()) {
        digest = chain(digest, entry.bytes);
        assert(model.digests.has(digest), 'the log holds what was never appended');
        reachesPromise ||= entry.end === model.promisedEnd && digest === model.digestAt(entry.end);
      }
      assert(reachesPromise, `log ${group} lost entries below ${model.promisedEnd}`);
      await this.#check(log);
    }
    const copy = node.log(COPY);
    assert((copy?.committed ?? 0) >= this.promisedCopyEnd, 'an install was lost');
    if (copy) {
      assert.equal(copy.owner.digest, this.models.get(COMPACTED).digestAt(copy.committed));
      await this.#check(copy);
    }
    assert(!(this.isDropPromised && node.log(DROPPED)), 'a dropped log came back');
  }

  #step(log) {
    const { random } = this;
    const model = this.models.get(log.group);
    if (log.term === 0 || random.chance(0.12)) {
      const term = log.term + 1;
      log.saveVote(term, { node: 1, incarnation: 0 });
      log.afterFlush(() => {
        model.promisedTerm = term;
      });
      const offset = random.pick([...log.pendingEntries()])?.offset;
      if (offset >= log.commitTarget) {
        log.truncate(offset);
        model.entries = model.entries.filter(({ end }) => end <= offset);
        model.promisedEnd = Math.min(model.promisedEnd, offset);
      }
      model.note(log.appendHidden(1, Buffer.from('term'), term));
    }
    const values = {};
    const sizes = this.isBulky ? [20, 5000, 8200, 9000, 10_000, 11_000, 12_000] : [20, 20, 700, 3000, 3000, 9000];
    for (let count = this.isBulky ? 1 : 1 + random.below(3); count > 0; count--) {
      const bytes = random.pick(sizes);
      values[`key${random.below(14)}`] = random.chance(0.2) ? null : padded(log.end, bytes);
    }
    model.note(log.appendBatch(keyed(values), log.term));
    log.afterFlush(() => {
      model.promisedEnd = log.durable;
      if (random.chance(0.6)) log.commit(log.durable);
    });
  }

  async #retain(log) {
    const model = this.models.get(log.group);
    model.start = Math.max(model.start, log.kafkaCommitted - this.random.below(25));
    log.raiseStart(model.start);
    await evictBelow(log, log.kafkaStart);
  }

  async #copy(from, to) {
    const { committed } = from;
    await copyLog(from, to);
    this.promisedCopyEnd = committed;
  }

  async #fillAndDrop(log) {
    for (let count = 0; count < 3; count++) {
      log.appendBatch(keyed({ key: padded(count, 12_000) }), 1);
      await flushed(log);
      log.commit(log.end);
      await sleep(this.node.clock, 10);
    }
    log.drop();
    await flushed(log);
    this.isDropPromised = true;
  }

  async #check(log) {
    const model = this.models.get(log.group === COPY ? COMPACTED : log.group);
    const { localStart } = log;
    assert(localStart <= model.start, 'records went that retention never released');
    if (log.group === RETAINED) {
      const expected = model.recordsBelow(log.committed).filter(([offset]) => offset >= localStart);
      const read = await log.read({ offset: localStart, end: log.kafkaCommitted, maxBytes: 1e6, atLeastOne: true });
      const records = [...readRecords(Buffer.concat(read.buffers()))].filter(({ offset }) => offset >= localStart);
      read.release();
      const found = records.map(({ offset, key, value }) => [offset, key.toString(), value?.toString()]);
      if (read.next >= log.localStart && read.next < log.kafkaCommitted && this.node.generation > 1) {
        found.push(...(await consume(log, read.next)));
      }
      assert.deepEqual(found, this.node.generation > 1 ? expected : expected.slice(0, found.length));
    } else {
      const expected = model.recordsBelow(log.committed);
      const found = await consume(log);
      for (const record of found) assert.deepEqual(record, expected[record[0]]);
      assert.deepEqual(tableOf(found), tableOf(expected));
    }
  }
}
