import { Reader } from '#ipc/codec/reader.js';
import { OperatorError } from '#ipc/errors.js';

const FIRST_FREE_PORT = 50_000;

/** Delivers in order, each item after a delay of its own, and holds items back while `blocked()`. */
class Wire {
  #items = [];
  #moving = false;
  #lastDueMs = 0;

  constructor(clock, blocked) {
    this.clock = clock;
    this.blocked = blocked;
  }

  push(delayMs, deliver) {
    this.#lastDueMs = Math.max(this.#lastDueMs, this.clock.monotonic() + delayMs);
    this.#items.push({ dueMs: this.#lastDueMs, deliver });
    this.resume();
  }

  get idle() {
    return this.#items.length === 0;
  }

  resume() {
    if (this.#moving || this.idle) return;
    this.#moving = true;
    this.clock.after(this.#items[0].dueMs - this.clock.monotonic(), () => {
      this.#moving = false;
      if (this.blocked()) return;
      this.#items.shift().deliver();
      this.resume();
    });
  }
}

/** One end of a connection. `port` is the simulated network of the shard that holds it. */
class SimulatedStream {
  other = null;
  sink = null;
  open = true;

  constructor(world, port, host, remoteHost) {
    Object.assign(this, { world, port, host, remoteHost });
    this.wire = new Wire(world.clock, () => world.isCut(host, remoteHost));
    world.streams.add(this);
  }

  start(sink) {
    this.sink = sink;
  }

  write(bytes, written) {
    const { world } = this;
    const copy = world.tamper?.(this, Buffer.from(bytes)) ?? Buffer.from(bytes);
    const cutAt = world.random.chance(0.05) ? world.random.below(copy.length) : 0;
    if (cutAt > 0) this.transmit(() => this.other?.hear((sink) => sink.receive(copy.subarray(0, cutAt))));
    this.transmit(() => {
      this.other?.hear((sink) => sink.receive(cutAt > 0 ? copy.subarray(cutAt) : copy));
      // A host that has restarted answers what is left of an old connection with a reset.
      if (this.other?.vanished) this.other.transmit(() => this.reset());
      this.port.clock.soon(written);
    });
  }

  close() {
    if (!this.open) return;
    this.open = false;
    this.transmit(() => this.other?.reset());
  }

  /** Ends this side as a broken connection does, after whatever it has already received. */
  reset() {
    this.hear((sink) => {
      this.close();
      sink.closed('the connection was reset');
    });
  }

  transmit(deliver) {
    this.world.streams.add(this);
    this.wire.push(this.world.delayMs(this.host, this.remoteHost), deliver);
  }

  hear(action) {
    this.port?.clock.soon(() => this.open && action(this.sink));
  }
}

/** What one shard sees: the `Network` of ipc/links. */
class ShardNetwork {
  #listening = null;

  constructor(world, machine, shard, clock) {
    Object.assign(this, { world, machine, shard, clock });
  }

  async listen({ port }, accept) {
    const { world, machine } = this;
    const bound = port === 0 ? world.nextFreePort++ : port;
    const key = `${machine.host}:${bound}`;
    if (world.listeners.has(key)) throw new OperatorError(`${key} is in use`);
    world.listeners.set(key, { port: this, accept });
    this.#listening = key;
    return bound;
  }

  connect({ host, port }) {
    const { world, machine } = this;
    const near = new SimulatedStream(world, this, machine.host, host);
    near.transmit(() => {
      const listener = world.listeners.get(`${host}:${port}`);
      const far = new SimulatedStream(world, listener?.port ?? null, host, machine.host);
      [near.other, far.other] = [far, near];
      if (listener === undefined) far.close();
      else listener.port.clock.soon(() => listener.accept(far));
    });
    return near;
  }

  openPipe(sibling, sink) {
    const incoming = this.machine.pipe(sibling, this.shard);
    const outgoing = this.machine.pipe(this.shard, sibling);
    incoming.reader = { sink, clock: this.clock };
    incoming.wire.resume();
    const carry = (action) =>
      outgoing.wire.push(this.world.random.between(0.01, 0.2), () => {
        outgoing.reader.clock.soon(() => outgoing.closed || action(outgoing.reader.sink));
      });
    return {
      backlogBytes: 0,
      send(frame) {
        const bytes = frame.toBuffer();
        carry((other) => other.receive(new Reader(bytes)));
      },
      close() {
        incoming.closed = true;
        carry((other) => other.close());
      },
    };
  }

  close() {
    if (this.world.listeners.get(this.#listening)?.port === this) this.world.listeners.delete(this.#listening);
  }
}

/** One run of one node's process. */
class SimulatedMachine {
  #pipes = new Map();
  #shards = [];

  constructor(world, host) {
    Object.assign(this, { world, host });
  }

  /** The `Network` for a shard. Everything reaches the shard through `clock`, which may pause or stop it. */
  shard(index, clock = this.world.clock) {
    const network = new ShardNetwork(this.world, this, index, clock);
    this.#shards.push(network);
    return network;
  }

  pipe(from, to) {
    const key = `${from}>${to}`;
    if (!this.#pipes.has(key)) {
      const pipe = { reader: null, closed: false, wire: new Wire(this.world.clock, () => pipe.reader === null) };
      this.#pipes.set(key, pipe);
    }
    return this.#pipes.get(key);
  }

  /** The process dies. Its peers learn of it at once, unless the machine lost power and can tell them nothing. */
  kill({ silently = false } = {}) {
    for (const network of this.#shards) network.close();
    for (const stream of this.world.streams) {
      if (stream.port?.machine !== this) continue;
      if (silently) Object.assign(stream, { open: false, silenced: true });
      else stream.close();
    }
  }
}

/** Hosts joined by connections that behave like TCP: in order and lossless, until they stall or break. */
export class SimulatedNetwork {
  listeners = new Map();
  streams = new Set();
  nextFreePort = FIRST_FREE_PORT;
  /** May return other bytes in place of those of a write: `(stream, bytes) => Buffer | undefined`. */
  tamper = null;
  /** The chance that a write is held up for as long as `spikeMs`. */
  spikeChance = 0;
  spikeMs = 300;
  #cuts = new Set();

  constructor(clock, random = clock.random.fork()) {
    this.clock = clock;
    this.random = random;
  }

  boot(host) {
    for (const stream of this.streams) if (stream.host === host && stream.silenced) stream.vanished = true;
    return new SimulatedMachine(this, host);
  }

  delayMs() {
    return this.random.chance(this.spikeChance) ? this.random.between(0, this.spikeMs) : this.random.between(0.05, 1);
  }

  /** Holds back everything from one host to another, in that direction only. */
  cut(from, to) {
    this.#cuts.add(`${from}>${to}`);
  }

  isCut(from, to) {
    return this.#cuts.size > 0 && this.#cuts.has(`${from}>${to}`);
  }

  /** What was held back now arrives, late. */
  heal() {
    this.#cuts.clear();
    for (const stream of this.streams) {
      stream.wire.resume();
      if (!stream.open && !stream.silenced && stream.wire.idle) this.streams.delete(stream);
    }
  }

  /** Breaks the open connections that `chosen(stream)` picks. What is on its way to that end is lost. */
  break(chosen = () => true) {
    for (const stream of this.streams) if (stream.open && chosen(stream)) stream.reset();
  }
}
