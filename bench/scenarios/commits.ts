import type { Request } from '../../ipc/client/connection.js';
import { check, checkKnown } from '../../ipc/client/errors.js';
import { DeleteGroups } from '../../ipc/kafka/apis/delete-groups.js';
import { OffsetCommit } from '../../ipc/kafka/apis/offset-commit.js';
import { OffsetFetch } from '../../ipc/kafka/apis/offset-fetch.js';
import { ensure } from '../load/ledger.js';
import { measureSteps } from '../load/workers.js';
import type { Scenario } from '../scenario.js';

const GROUPS = 100;
const PARTITIONS = 4;
const LAST_SINGLE_GROUP_VERSION = 7;

export const commits: Scenario = {
  name: 'commits',
  summary: `${GROUPS} groups, each committing offsets of ${PARTITIONS} partitions on a connection of its own`,
  async run(trial) {
    const { client } = trial;
    const { name, topicId, partitions } = await trial.topic(PARTITIONS);
    const groups = Array.from({ length: GROUPS }, () => ({ groupId: trial.uniqueName(), offset: 0 }));
    const steps = [];
    for (const group of groups) {
      const { groupId } = group;
      const next = (): Request<typeof OffsetCommit> => {
        const committedOffset = ++group.offset;
        const offsets = partitions.map(({ partitionIndex }) => ({ partitionIndex, committedOffset }));
        return { groupId, topics: [{ name, topicId, partitions: offsets }] };
      };
      await client.retry(async () => checkKnown(await client.callCoordinator('group', groupId, OffsetCommit, next())));
      const connection = await trial.connect(() => client.coordinator('group', groupId));
      steps.push(async () => check(await connection.call(OffsetCommit, next())));
    }
    const figures = await measureSteps(trial, 'commit', steps);
    for (const { groupId, offset } of groups) {
      const coordinator = await client.coordinator('group', groupId);
      const { topics } = check(await coordinator.call(OffsetFetch, { groupId }, LAST_SINGLE_GROUP_VERSION));
      const stored = topics[0]?.partitions.filter(({ committedOffset }) => committedOffset === offset);
      ensure(stored?.length === PARTITIONS, `group ${groupId} does not hold the offset that it committed last`);
      check(await coordinator.call(DeleteGroups, { groupsNames: [groupId] }));
    }
    return figures;
  },
};
