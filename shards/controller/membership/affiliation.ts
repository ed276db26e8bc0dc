/** The file that says which cluster a data directory belongs to: a CRC-32C, a format version, then the fields. */
import { crc32c } from '@node-rs/crc32';
import { NodeProfileType } from '../../../ipc/cluster/changes.js';
import { codec, FORMAT_VERSION } from '../../../ipc/codec/compile.js';
import { array, type Decoded, int8, int32, string, struct } from '../../../ipc/codec/schema.js';
import { OperatorError } from '../../../ipc/errors.js';
import type { Disk } from '../../../storage/disk/disk.js';
import { Contacts, Stage } from './messages.js';

const AffiliationType = struct({
  stage: int8,
  clusterId: string,
  /** Of this node's membership of the controller's group. */
  incarnation: int32,
  charter: array(NodeProfileType),
  /** Whom to dial until the controller's log has arrived. */
  contacts: Contacts,
});
export type Affiliation = Decoded<typeof AffiliationType>;

export const UNAFFILIATED: Affiliation = {
  stage: Stage.empty,
  clusterId: '',
  incarnation: 0,
  charter: [],
  contacts: [],
};
export const REBUILD = 'Empty the data directory, and the cluster rebuilds this node from the others.';

const PATH = 'membership';
const CHECKSUM_BYTES = 4;
const HEADER_BYTES = 6;
const fields = codec(AffiliationType);

export async function loadAffiliation(disk: Disk): Promise<Affiliation> {
  const bytes = await disk.readFile(PATH);
  if (bytes === null) return UNAFFILIATED;
  if (bytes.length < HEADER_BYTES || bytes.readUInt32BE(0) !== crc32c(bytes.subarray(CHECKSUM_BYTES))) {
    throw new OperatorError(`${disk.describe(PATH)} is damaged. ${REBUILD}`);
  }
  const format = bytes.readUInt16BE(CHECKSUM_BYTES);
  if (format > FORMAT_VERSION) {
    throw new OperatorError(
      `${disk.describe(PATH)} has format ${format}, and this Millrace reads up to ${FORMAT_VERSION}. Run a newer one.`,
    );
  }
  // The last process may have died between renaming the file and flushing its name.
  await disk.flushDirectory('.');
  return fields.decode(bytes.subarray(HEADER_BYTES));
}

export async function saveAffiliation(disk: Disk, affiliation: Affiliation): Promise<void> {
  const bytes = Buffer.concat([Buffer.alloc(HEADER_BYTES), fields.encode(affiliation)]);
  bytes.writeUInt16BE(FORMAT_VERSION, CHECKSUM_BYTES);
  bytes.writeUInt32BE(crc32c(bytes.subarray(CHECKSUM_BYTES)), 0);
  const draft = `${PATH}.new`;
  await disk.writeFile(draft, bytes);
  await disk.flush(draft);
  await disk.rename(draft, PATH);
  await disk.flushDirectory('.');
}
