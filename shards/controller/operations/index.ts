import { PRODUCER_ID_BLOCK } from '../../../ipc/cluster/producer-ids.js';
import type { AnyType } from '../../../ipc/codec/schema.js';
import { CatchUp, ReserveProducerIds } from '../../messages/controller.js';
import { type Planner, planner } from '../planner.js';
import { decommission, rebalance } from './nodes.js';
import { reassign } from './reassign.js';
import { registerNode } from './register.js';
import { restoreTopic } from './restore.js';
import { editSecurityRows } from './security.js';
import { alterSettings } from './settings.js';
import { addPartitions, createTopic, deleteTopic } from './topics.js';

/** To add an operation, declare it in `shards/messages/`, write its planner, and list that here. */
export function listPlanners(
  serve: <Item extends AnyType, Value extends AnyType>(planner: Planner<Item, Value>) => void,
): void {
  serve(registerNode);
  serve(createTopic);
  serve(restoreTopic);
  serve(addPartitions);
  serve(deleteTopic);
  serve(alterSettings);
  serve(reassign);
  serve(decommission);
  serve(rebalance);
  serve(editSecurityRows);
  serve(planner(ReserveProducerIds, (draft) => draft.allot('nextProducerId', PRODUCER_ID_BLOCK)));
  serve(planner(CatchUp, () => ({})));
}
