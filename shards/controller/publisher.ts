import { changesBetween } from '../../ipc/cluster/difference.js';
import type { Replica } from '../replica/replica.js';
import type { Shard } from '../runtime/shard.js';
import type { ControllerMachine } from './machine.js';

/** Passes what the controller has committed to this node's views. */
export class Publisher {
  /** The end of the last command that the views show. */
  position = 0;
  private isBusy = false;

  constructor(
    private readonly shard: Shard,
    private readonly replica: Replica,
    private readonly machine: ControllerMachine,
  ) {}

  /** Call whenever the machine may have changed. */
  poke(): void {
    if (this.isBusy) return;
    this.isBusy = true;
    this.shard.clock.soon(() => void this.publish());
  }

  private get isDue(): boolean {
    const { shard, machine } = this;
    if (!this.replica.isRunning || machine.lastApplied <= this.position) return false;
    // A new disk replays the cluster's history, in which its id stood for another. None of that may be acted on.
    return this.position > 0 || machine.state.view.nodes.get(shard.nodeId)?.directoryId === shard.profile.directoryId;
  }

  private async publish(): Promise<void> {
    const { shard, machine, replica } = this;
    while (this.isDue) {
      const { state, lastApplied } = machine;
      const changes = state.unpublished?.flat() ?? changesBetween(shard.view, state.view);
      state.unpublished = [];
      // Replicas are created and deleted on the view's word, so it must not go back after a crash.
      await replica.log.persistCommit();
      if (shard.isStopping) break;
      this.position = lastApplied;
      shard.publish(changes);
    }
    this.isBusy = false;
  }
}
