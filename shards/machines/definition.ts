import { type CodecOf, codec } from '../../ipc/codec/compile.js';
import { type AnyType, array, type Decoded, type Encodable, struct, type Type } from '../../ipc/codec/schema.js';
import type { Entry } from '../../storage/log/entry.js';
import { raftOffset } from '../../storage/offsets.js';

/** A replicated state machine. Its functions must be deterministic: no clock, no settings, no view. */
export interface MachineDeclaration<State, Command extends AnyType, Result, Snapshot extends AnyType> {
  /** From `MachineId`. */
  readonly id: number;
  readonly command: Command;
  readonly snapshot: Snapshot;
  create(): State;
  /** The only way in which state changes: on the leader, on followers and in recovery alike. */
  apply(state: State, command: Decoded<Command>, entry: Entry): Result;
  /** Sees each committed data batch of the log. `entry.bytes` is valid only during the call. */
  applyBatch?(state: State, entry: Entry): void;
  /** If this says no, every replica skips the whole batch and the proposer gets `inconsistent_update`. */
  isConsistent?(state: State, commands: Decoded<Command>[]): boolean;
  save(state: State): Encodable<Snapshot>;
  load(snapshot: Decoded<Snapshot>): State;
}

/** `fence` is the `lastApplied` that a fenced batch requires. */
function batchOf<Out, In>(command: Type<Out, In>) {
  return struct({ fence: raftOffset.nullable(), commands: array(command) });
}

export interface MachineDefinition<State, Command extends AnyType, Result, Snapshot extends AnyType = AnyType>
  extends MachineDeclaration<State, Command, Result, Snapshot> {
  readonly batchCodec: CodecOf<ReturnType<typeof batchOf<Decoded<Command>, Encodable<Command>>>>;
  encodeState(state: State): Buffer;
  decodeState(bytes: Buffer): State;
}

/** Call it once, at module level: all replicas share the codecs. */
export function defineMachine<State, Command extends AnyType, Result, Snapshot extends AnyType>(
  declaration: MachineDeclaration<State, Command, Result, Snapshot>,
): MachineDefinition<State, Command, Result> {
  const snapshotCodec = codec(declaration.snapshot);
  return {
    ...declaration,
    batchCodec: codec(batchOf(declaration.command)),
    encodeState: (state) => snapshotCodec.encode(declaration.save(state)),
    decodeState: (bytes) => declaration.load(snapshotCodec.decode(bytes)),
  };
}
