/** What the bucket holds of one partition. Manifests never change: each command makes the next one. */
import { array, type Decoded, int8, int32, int64, string, struct, union } from '../../ipc/codec/schema.js';
import { KAFKA_ZERO, kafkaOffset, later } from '../../storage/offsets.js';
import { defineMachine } from '../machines/definition.js';
import { MachineId } from '../machines/ids.js';

/** One object. At level 0 it holds batches and their index; above that it is a page, which lists older extents. */
export const ExtentType = struct({
  level: int8,
  /** The only revision of the manifest that it can be added to. In any later one, it is listed or is garbage for ever. */
  revision: int64,
  /** Random, so that no two attempts write the same object. */
  attempt: string,
  baseOffset: kafkaOffset,
  endOffset: kafkaOffset,
  /** Counted in bytes of batches, from the first that the partition ever archived. */
  basePosition: int64,
  endPosition: int64,
  /** The size of the index that follows the batches, or of the page. */
  indexBytes: int32,
  maxTimestamp: int64,
  /** What retention goes by: `maxTimestamp`, or the time of the upload if the records have none. */
  agesFromMs: int64,
  /** The highest leader epoch archived so far. */
  lastEpoch: int32,
});
export type Extent = Readonly<Decoded<typeof ExtentType>>;

const OpenTransactionType = struct({ producerId: int64, firstOffset: kafkaOffset });
export type OpenTransaction = Decoded<typeof OpenTransactionType>;
export const AbortedRangeType = struct({ producerId: int64, firstOffset: kafkaOffset, lastOffset: kafkaOffset });

export const ManifestType = struct({
  revision: int64,
  startOffset: kafkaOffset,
  endOffset: kafkaOffset,
  /** Where the first object that is still needed begins. */
  startPosition: int64,
  endPosition: int64,
  highestTerm: int32,
  highestProducerId: int64,
  /** In order, with neither gap nor overlap. The first may begin below `startOffset`. */
  extents: array(ExtentType),
  /** Those with batches in the bucket, but no marker yet. */
  openTransactions: array(OpenTransactionType),
  /** Those that were open when a cluster was restored from the bucket. They count as aborted. */
  abandoned: array(AbortedRangeType),
});
export type Manifest = Readonly<Decoded<typeof ManifestType>>;

const CommandType = union({
  append: struct({
    extent: ExtentType,
    term: int32,
    highestProducerId: int64,
    openTransactions: array(OpenTransactionType),
  }),
  /** Replaces the extents that `page` lists. */
  spill: struct({ page: ExtentType }),
  trim: struct({ startOffset: kafkaOffset, startPosition: int64 }),
  /** Tiering was turned off. */
  clear: struct({}),
  /** Takes over from the cluster that this one was restored from. */
  adopt: struct({ manifest: ManifestType }),
});
export type Command = Decoded<typeof CommandType>;

export const EMPTY_MANIFEST: Manifest = {
  revision: 0,
  startOffset: KAFKA_ZERO,
  endOffset: KAFKA_ZERO,
  startPosition: 0,
  endPosition: 0,
  highestTerm: 0,
  highestProducerId: -1,
  extents: [],
  openTransactions: [],
  abandoned: [],
};

export function dataBytesOf(extent: Extent): number {
  return extent.level === 0 ? extent.endPosition - extent.basePosition : 0;
}

type Changed = Partial<Manifest> | null;
type CommandOf<Kind> = Extract<Command, { kind: Kind }>;

function append(
  manifest: Manifest,
  { extent, term, highestProducerId, openTransactions }: CommandOf<'append'>,
): Changed {
  const follows = extent.baseOffset === manifest.endOffset && extent.basePosition === manifest.endPosition;
  if (!follows || extent.revision !== manifest.revision || extent.endOffset <= extent.baseOffset) return null;
  return {
    endOffset: extent.endOffset,
    endPosition: extent.endPosition,
    highestTerm: Math.max(manifest.highestTerm, term),
    highestProducerId: Math.max(manifest.highestProducerId, highestProducerId),
    extents: [...manifest.extents, extent],
    openTransactions,
  };
}

function spill({ extents, revision }: Manifest, { page }: CommandOf<'spill'>): Changed {
  const first = extents.findIndex(({ baseOffset }) => baseOffset === page.baseOffset);
  const last = extents.findIndex(({ endOffset }) => endOffset === page.endOffset);
  if (first < 0 || last < first || page.revision !== revision) return null;
  return { extents: extents.toSpliced(first, last - first + 1, page) };
}

function trim(manifest: Manifest, { startOffset, startPosition }: CommandOf<'trim'>): Changed {
  if (startOffset < manifest.startOffset || startPosition > manifest.endPosition) return null;
  return {
    startOffset,
    startPosition,
    endOffset: later(manifest.endOffset, startOffset),
    extents: manifest.extents.filter(({ endOffset }) => endOffset > startOffset),
    // Their markers may lie in the stretch that is skipped, and would then never be seen.
    openTransactions: startOffset > manifest.endOffset ? [] : manifest.openTransactions,
    abandoned: manifest.abandoned.filter(({ lastOffset }) => lastOffset >= startOffset),
  };
}

function changesOf(manifest: Manifest, command: Command): Changed {
  switch (command.kind) {
    case 'append':
      return append(manifest, command);
    case 'spill':
      return spill(manifest, command);
    case 'trim':
      return trim(manifest, command);
    case 'clear':
      return { ...EMPTY_MANIFEST, revision: manifest.revision + 1, highestTerm: manifest.highestTerm };
    case 'adopt':
      return manifest.revision === 0 ? command.manifest : null;
  }
}

/** Null if `command` would leave a gap or an overlap, or was made for another revision. */
export function nextManifest(manifest: Manifest, command: Command): Manifest | null {
  const changes = changesOf(manifest, command);
  return changes && { ...manifest, revision: manifest.revision + 1, ...changes };
}

export const manifestMachine = defineMachine({
  id: MachineId.archive,
  command: CommandType,
  snapshot: ManifestType,
  create: () => ({ manifest: EMPTY_MANIFEST }),
  isConsistent: (state, commands) =>
    commands.reduce<Manifest | null>(
      (manifest, command) => manifest && nextManifest(manifest, command),
      state.manifest,
    ) !== null,
  apply(state, command): void {
    state.manifest = nextManifest(state.manifest, command) as Manifest;
  },
  save: (state) => state.manifest,
  load: (manifest): { manifest: Manifest } => ({ manifest }),
});
