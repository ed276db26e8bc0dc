import { type Change, type ClusterNode, type Counters, NodeState } from '../../ipc/cluster/changes.js';
import { contentsOf } from '../../ipc/cluster/difference.js';
import { Refusal } from '../../ipc/cluster/operation.js';
import { ClusterView, type Topic } from '../../ipc/cluster/view.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { quote } from '../../ipc/settings/setting.js';
import { Census } from './census.js';

/**
 * The leader's working copy of the cluster: what is committed, plus what it has decided since. Operations read it,
 * refuse before they record anything, and otherwise record changes, which the next operation sees at once.
 */
export class Draft {
  readonly view: ClusterView;
  readonly census: Census;
  /** While set, `record` does nothing. */
  validateOnly = false;
  private recorded: Change[] = [];

  /** `heard` is this node's own view, of which only leadership and liveness are to be trusted here. */
  constructor(
    committed: ClusterView,
    readonly heard: ClusterView,
    readonly unreachableForMs: (node: number) => number,
  ) {
    this.view = new ClusterView(heard.nodeId, heard.settings);
    this.census = new Census(this.view);
    this.view.apply(contentsOf(committed));
  }

  get recordedCount(): number {
    return this.recorded.length;
  }

  /** The nodes that may be given replicas, by id. */
  get usableNodes(): ClusterNode[] {
    return [...this.view.nodes.values()]
      .filter(({ state }) => state !== NodeState.draining)
      .sort((a, b) => a.id - b.id);
  }

  record(changes: readonly Change[]): void {
    if (this.validateOnly || changes.length === 0) return;
    this.view.apply(changes);
    for (const change of changes) this.recorded.push(change);
  }

  /** What was recorded since the last call. */
  take(): Change[] {
    const changes = this.recorded;
    this.recorded = [];
    return changes;
  }

  /** Takes `count` consecutive numbers that were never used, and returns the first. */
  allot(counter: keyof Counters, count = 1): number {
    const { counters } = this.view;
    this.record([{ ...counters, kind: 'counters', [counter]: counters[counter] + count }]);
    return counters[counter];
  }

  requireTopic(name: string): Topic {
    const topic = this.view.topic(name);
    if (topic === undefined) throw new Refusal(ErrorCode.unknownTopicOrPartition, `There is no topic ${quote(name)}.`);
    return topic;
  }
}
