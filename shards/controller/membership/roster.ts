/** Keeps the links pointed at the cluster's nodes, and tells the views which of those can be reached. */
import { DecodeError } from '../../../ipc/codec/reader.js';
import type { Address } from '../../../ipc/links/network.js';
import type { Link, RosterNode } from '../../../ipc/links/peers.js';
import type { Shard } from '../../runtime/shard.js';
import type { Affiliation } from './affiliation.js';
import { contactOf, RosterChanged } from './messages.js';

/** For every shard. */
export function followRoster(shard: Shard): void {
  shard.peerHandlers.onNotice(RosterChanged, (roster, from) => {
    if ((from as Link).node !== shard.nodeId) throw new DecodeError('a roster came from another node');
    shard.peers.setRoster(roster);
  });
}

/** For shard 0. */
export class RosterKeeper {
  private affiliation: Affiliation | null = null;
  private sent = '';
  /** By directory: where nodes have said that they are. The controller cannot record that without a majority. */
  private readonly sighted = new Map<string, Address>();
  private readonly lostAtMs = new Map<number, number>();
  private readonly startedAtMs: number;

  constructor(private readonly shard: Shard) {
    this.startedAtMs = shard.clock.monotonic();
    shard.view.onChange(() => this.send());
    shard.peers.onUp((link) => this.onLink(link, true));
    shard.peers.onDown((link) => this.onLink(link, false));
  }

  get nodes(): RosterNode[] {
    const { nodes } = this.shard.view;
    const known = nodes.size > 0 ? [...nodes.values()].map(contactOf) : (this.affiliation?.contacts ?? []);
    return known.map((node) => ({ ...node, address: this.sighted.get(node.directoryId) ?? node.address }));
  }

  begin(affiliation: Affiliation): void {
    this.affiliation = affiliation;
    this.send();
  }

  sight(directoryId: string, address: Address): void {
    if (!this.nodes.some((node) => node.directoryId === directoryId && !this.isLinked(node.id))) return;
    this.sighted.set(directoryId, address);
    this.send();
  }

  isLinked(node: number): boolean {
    return this.shard.peers.linkToShard(node, 0) !== null;
  }

  unreachableForMs(node: number): number {
    return this.isLinked(node) ? 0 : this.shard.clock.monotonic() - (this.lostAtMs.get(node) ?? this.startedAtMs);
  }

  private onLink({ node, shard: index }: Link, alive: boolean): void {
    const { shard } = this;
    if (index !== 0 || node === shard.nodeId || shard.isStopping) return;
    if (!alive) this.lostAtMs.set(node, shard.clock.monotonic());
    shard.publish([{ kind: 'liveness', node, alive }]);
  }

  private send(): void {
    const { shard, affiliation } = this;
    if (affiliation === null) return;
    const self = { directoryId: shard.profile.directoryId, generation: affiliation.incarnation };
    const roster = {
      clusterId: affiliation.clusterId,
      formatVersion: shard.view.formatVersion,
      self,
      nodes: this.nodes,
    };
    const text = JSON.stringify(roster);
    if (text === this.sent) return;
    this.sent = text;
    for (let index = 0; index < shard.count; index++)
      shard.peers.linkToShard(shard.nodeId, index)?.tell(RosterChanged, roster);
  }
}
