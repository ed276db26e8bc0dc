/** The choice among the protocols, such as assignment strategies, that classic members offer. */
import { ConsumerProtocolSubscription } from '../../../ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { Refusal } from '../refusal.js';
import type { Protocols } from '../state/records.js';

const MAX_PROTOCOLS = 100;

export function metadataFor(protocols: Protocols, name: string | null): Buffer | undefined {
  return protocols.find((protocol) => protocol.name === name)?.metadata;
}

export function allOffer(offers: readonly Protocols[], name: string): boolean {
  return offers.every((protocols) => metadataFor(protocols, name) !== undefined);
}

export function requireCommonProtocol(protocols: Protocols, isCommon: (name: string) => boolean): void {
  if (protocols.length > MAX_PROTOCOLS) throw new Refusal(ErrorCode.invalidRequest);
  if (!protocols.some(({ name }) => isCommon(name))) throw new Refusal(ErrorCode.inconsistentGroupProtocol);
}

/** The name that most often comes first; of equals, the one seen first. */
export function mostVoted<Name>(votes: Iterable<Name>): Name | undefined {
  const counts = new Map<Name, number>();
  for (const name of votes) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** Each member votes for the first of its protocols that all of them offer. Null without members. */
export function selectProtocol(offers: readonly Protocols[]): string | null {
  const candidates = new Set(offers[0]?.map(({ name }) => name).filter((name) => allOffer(offers, name)));
  return mostVoted(offers.map((protocols) => protocols.find(({ name }) => candidates.has(name))?.name)) ?? null;
}

export function areSame(a: Protocols, b: Protocols): boolean {
  return (
    a.length === b.length && a.every(({ name, metadata }, i) => name === b[i]?.name && metadata.equals(b[i].metadata))
  );
}

export type Subscription = NonNullable<ReturnType<typeof ConsumerProtocolSubscription.parse>>;

/** What a consumer says in the group's protocol, or else in its first. Null if it is not in the usual format. */
export function subscriptionOf(protocols: Protocols, name: string | null = null): Subscription | null {
  const metadata = metadataFor(protocols, name) ?? protocols[0]?.metadata;
  return metadata === undefined ? null : ConsumerProtocolSubscription.parse(metadata);
}
