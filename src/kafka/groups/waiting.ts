/** Requests that wait for a group's other members. */
import { AwaitStored } from '../../../shards/messages/groups.js';
import type { Context, Responder } from '../handler.js';
import { addressOf, askCoordinator } from './routing.js';

/**
 * Replies with `answer`, for a request that has been forwarded. The others need the budget for incoming bytes too, so
 * the request leaves it as soon as the coordinator's own limit covers it. The caller keeps no reference to it.
 */
export function replyWhenReady<Response>(
  context: Context & Responder<Response>,
  groupId: string,
  answer: Promise<Response>,
): void {
  const { leaveBudget } = context;
  answer.then((response) => context.reply(response)).catch((error) => context.fail(error));
  if (leaveBudget) askCoordinator(context, AwaitStored, addressOf(context, groupId)).then(leaveBudget, leaveBudget);
}
