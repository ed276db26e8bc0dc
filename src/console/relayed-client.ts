import { formatAddress } from '../../ipc/address.js';
import { type Channel, Client } from '../../ipc/client/client.js';
import { ConnectionError } from '../../ipc/client/errors.js';
import { Reader } from '../../ipc/codec/reader.js';
import { Writer } from '../../ipc/codec/writer.js';
import type { Address } from '../../ipc/links/network.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import { type Answer, AskNode, type Question } from '../../shards/messages/relay.js';
import type { ServingNode } from '../admin/route.js';
import { answer } from './answers.js';

/** Long enough for an election. The page asks again anyway. */
const RETRY_MS = 2000;

export interface Caller {
  readonly principal: string;
  readonly host: string;
}

export function askNode(self: ServingNode, node: number, question: Question): Promise<Answer> {
  const { nodeId, shards } = self.broker;
  return node === nodeId ? answer(self, question) : shards.of(CONTROLLER_GROUP).ask(AskNode, { node, question });
}

/**
 * A Kafka client without sockets, so that the console runs the operations of the command line. It needs no password
 * or certificate of the caller's, and no route from this node to the advertised addresses.
 */
export class RelayedClient extends Client {
  constructor(
    private readonly self: ServingNode,
    private readonly caller: Caller,
  ) {
    const { view, nodeId } = self.broker;
    super({ bootstrap: formatAddress(view.nodes.get(nodeId) ?? { host: 'localhost', port: 1 }), retryMs: RETRY_MS });
  }

  protected override async open(address: Address): Promise<Channel> {
    const { view, nodeId } = this.self.broker;
    const nodes = [...view.nodes.values()].filter((node) => formatAddress(node) === formatAddress(address));
    const node = nodes.find(({ id }) => view.isAlive(id))?.id ?? nodes[0]?.id ?? nodeId;
    return {
      address,
      supports: () => true,
      close: () => {},
      closed: () => new Promise(() => {}),
      call: async (api, request, version = api.versions[1]) => {
        const writer = new Writer();
        api.requestCodec(version).write(writer, request);
        const reply = await askNode(this.self, node, {
          kind: 'kafka',
          key: api.key,
          version,
          ...this.caller,
          body: writer.toBuffer(),
        });
        if (reply.kind !== 'kafka') throw new ConnectionError(`node ${node} did not answer`);
        return api.responseCodec(version).read(new Reader(reply.body));
      },
    };
  }
}
