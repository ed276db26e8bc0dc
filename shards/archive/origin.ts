import { table } from '../../ipc/cluster/table.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import type { LogIdentity } from '../../storage/log/log.js';
import { partitionFolder } from './layout.js';
import { type Manifest, ManifestType } from './manifest.js';

/** By folder, the manifest that each restored partition came with. Every replica's log begins where it ends. */
export const origins = table('tiered origins', ManifestType);

export function originOf(view: ClusterView, { topicId, partition }: LogIdentity): Manifest | undefined {
  return view.rowCount(origins) === 0 ? undefined : view.row(origins, partitionFolder(topicId, partition));
}
