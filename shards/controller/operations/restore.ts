import { RestoreTopic } from '../../messages/archive.js';
import { planner } from '../planner.js';
import { createTopic } from './topics.js';

/** The rows and the topic are one command, so no node creates a replica without knowing where it begins. */
export const restoreTopic = planner(RestoreTopic, (draft, { rows, nextProducerId, ...topic }) => {
  if (draft.view.topicById(topic.id) !== undefined) return {};
  const replicationFactor = Math.min(topic.replicationFactor, draft.usableNodes.length);
  createTopic.plan(draft, { ...topic, replicationFactor, assignments: [] });
  draft.record(rows.map((row) => ({ kind: 'row', ...row })));
  draft.allot('nextProducerId', Math.max(0, nextProducerId - draft.view.counters.nextProducerId));
  return {};
});
