import { ListGroups } from '../../../ipc/kafka/apis/list-groups.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { List } from '../../../shards/messages/groups.js';
import { CLUSTER } from '../../security/access.js';
import { handler } from '../handler.js';

/** An empty filter lets everything through. */
function filterOf(names: readonly string[]): (name: string) => boolean {
  const wanted = new Set(names.map((name) => name.trim().toLowerCase()));
  return (name) => wanted.size === 0 || wanted.has(name.toLowerCase());
}

export const listGroups = handler(ListGroups, async ({ statesFilter, typesFilter }, { access, shards }) => {
  const replies = await Promise.all(shards.all.map((shard) => shard.ask(List, {})));
  const failure = replies.find(({ errorCode }) => errorCode !== ErrorCode.none);
  if (failure !== undefined) return { errorCode: failure.errorCode };

  const [hasState, hasType] = [filterOf(statesFilter), filterOf(typesFilter)];
  const seesAll = access.allows('describe', 'cluster', CLUSTER);
  const groups = replies
    .flatMap((reply) => reply.groups)
    .filter(({ groupState, groupType }) => hasState(groupState) && hasType(groupType))
    .filter(({ groupId }) => seesAll || access.allows('describe', 'group', groupId));
  return { groups };
});
