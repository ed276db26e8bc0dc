import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import { AskGateway, AskNode, NO_ANSWER } from '../messages/relay.js';
import type { Shard } from './shard.js';

const TIMEOUT_MS = 5000;

/** Gateways have no links of their own, so shard 0 carries what they ask each other. */
export function installRelay(shard: Shard): void {
  shard.handlers.onCall(
    AskNode,
    async ({ node, question }) =>
      (await shard.groups.ask(node, CONTROLLER_GROUP, AskGateway, question, TIMEOUT_MS)) ?? NO_ANSWER,
  );
  shard.peerHandlers.onRequest(AskGateway, (question, from, sequence) => {
    shard.gateway.request(AskGateway, question, (answer) => from.reply(AskGateway, sequence, answer ?? NO_ANSWER));
  });
}
