import { type Member, MemberType } from '../../ipc/cluster/changes.js';
import { codec } from '../../ipc/codec/compile.js';
import { array, type Decoded, int32, struct } from '../../ipc/codec/schema.js';

/** One replica. A node that lost its log comes back as another incarnation, which has promised nothing. */
export type { Member };

export const membership = struct({
  voters: array(MemberType),
  learners: array(MemberType),
  /** Of the controller's assignment that this membership is moving toward. */
  revision: int32,
  /** The newest revision that has been carried out in full. */
  fulfilled: int32,
});
export const membershipCodec = codec(membership);
export type Membership = Decoded<typeof membership>;

export interface Roster {
  readonly voters: readonly Member[];
  readonly learners: readonly Member[];
}

export const NO_MEMBERS: Membership = { voters: [], learners: [], revision: 0, fulfilled: -1 };

export function isSame(a: Member, b: Member): boolean {
  return a.node === b.node && a.incarnation === b.incarnation;
}

export function includes(members: readonly Member[], wanted: Member): boolean {
  return members.some((each) => isSame(each, wanted));
}

export function isSameSet(a: readonly Member[], b: readonly Member[]): boolean {
  return a.length === b.length && a.every((member) => includes(b, member));
}

export function without(members: readonly Member[], unwanted: Member): Member[] {
  return members.filter((each) => !isSame(each, unwanted));
}

export function everyone({ voters, learners }: Roster): Member[] {
  return [...voters, ...learners];
}

export function majorityOf(voters: readonly Member[]): number {
  return (voters.length >> 1) + 1;
}

export function isMajority(voters: readonly Member[], agrees: (voter: Member) => boolean): boolean {
  return voters.filter(agrees).length >= majorityOf(voters);
}
