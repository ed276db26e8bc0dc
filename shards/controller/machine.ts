import { type Change, ChangeType, NO_NODE } from '../../ipc/cluster/changes.js';
import { contentsOf } from '../../ipc/cluster/difference.js';
import { ClusterView } from '../../ipc/cluster/view.js';
import { array } from '../../ipc/codec/schema.js';
import { parseBrokerSettings } from '../../ipc/settings/broker.js';
import { defineMachine } from '../machines/definition.js';
import { MachineId } from '../machines/ids.js';
import type { MachineOf } from '../machines/machine.js';

export interface ControllerState {
  /** Belongs to no node, so that it is the same on all. */
  readonly view: ClusterView;
  /** The commands applied since the last publication. Null until there has been one. */
  unpublished: Change[][] | null;
}

function stateOf(changes: readonly Change[]): ControllerState {
  const view = new ClusterView(NO_NODE, parseBrokerSettings());
  view.apply(changes);
  return { view, unpublished: null };
}

/** Every decision is made before it is proposed, so a command is only a list of changes, and so is a snapshot. */
export const controllerMachine = defineMachine({
  id: MachineId.controller,
  command: array(ChangeType),
  snapshot: array(ChangeType),
  create: () => stateOf([]),
  apply(state: ControllerState, changes): void {
    state.view.apply(changes);
    state.unpublished?.push(changes);
  },
  save: ({ view }) => contentsOf(view),
  load: stateOf,
});

export type ControllerMachine = MachineOf<typeof controllerMachine>;
