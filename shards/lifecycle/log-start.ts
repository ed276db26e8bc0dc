/** The log start is replicated, so that every replica agrees on which records are gone. */
import { struct } from '../../ipc/codec/schema.js';
import { KAFKA_ZERO, type KafkaOffset, kafkaOffset, later } from '../../storage/offsets.js';
import { defineMachine } from '../machines/definition.js';
import { MachineId } from '../machines/ids.js';
import type { MachineOf, Outcome } from '../machines/machine.js';
import type { Replica } from '../replica/replica.js';
import type { Service } from '../replica/service.js';

const start = struct({ offset: kafkaOffset });

const logStart = defineMachine({
  id: MachineId.lifecycle,
  command: start,
  snapshot: start,
  create: () => ({ offset: KAFKA_ZERO }),
  apply(state, { offset }): void {
    state.offset = later(state.offset, offset);
  },
  save: (state) => state,
  load: (snapshot) => snapshot,
});

const machines = new WeakMap<Replica, MachineOf<typeof logStart>>();

/** `onRaised` runs whenever segments may have fallen below the start, during recovery too. */
export function followLogStart(replica: Replica, onRaised: () => void): Service {
  const machine = replica.machine(logStart);
  machines.set(replica, machine);
  return {
    onCommand({ type }) {
      if (type !== MachineId.lifecycle) return;
      replica.log.raiseStart(machine.state.offset);
      onRaised();
    },
    onRestored: onRaised,
  };
}

/** `offset` is at most the partition's committed end. */
export function proposeStart(replica: Replica, offset: KafkaOffset): Promise<Outcome<void>> {
  const machine = machines.get(replica) as MachineOf<typeof logStart>;
  return machine.propose(machine.token, [{ offset }]);
}

/** True once every record below `offset` is deleted, on a majority. */
export async function raiseStart(replica: Replica, offset: KafkaOffset): Promise<boolean> {
  return (await proposeStart(replica, offset)).status === 'applied';
}
