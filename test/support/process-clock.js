/** The `Clock` of one simulated process: it can be paused, as by SIGSTOP, and stopped for good. */
export class ProcessClock {
  alive = true;
  skewMs = 0;
  #held = null;

  constructor(world) {
    this.world = world;
  }

  get paused() {
    return this.#held !== null;
  }

  now() {
    return this.world.now() + this.skewMs;
  }

  monotonic() {
    return this.world.monotonic();
  }

  after(delayMs, action) {
    let pending = action;
    const fire = () => {
      if (!this.alive) return;
      if (this.#held === null) pending?.();
      else this.#held.push(fire);
    };
    const timer = this.world.after(delayMs, fire);
    return {
      cancel() {
        pending = null;
        timer.cancel();
      },
    };
  }

  soon(action) {
    this.after(0, action);
  }

  pause() {
    this.#held ??= [];
  }

  resume() {
    const held = this.#held ?? [];
    this.#held = null;
    this.world.ahead(held);
  }

  stop() {
    this.alive = false;
  }
}
