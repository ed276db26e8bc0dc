import { codec } from '../../../ipc/codec/compile.js';
import { OffsetTable } from './offset-table.js';
import { type Applied, type Header, type MemberRecord, memberRecord, type PatternMatches } from './records.js';

/** Roughly what each takes in memory, besides its text. */
const GROUP_BYTES = 1024;
const MEMBER_BYTES = 512;

const memberCodec = codec(memberRecord);

export function memberBytes(member: MemberRecord | undefined): number {
  return member === undefined ? 0 : MEMBER_BYTES + memberCodec.encode(member).length;
}

export function patternBytes(patterns: readonly PatternMatches[]): number {
  return patterns.reduce((sum, { pattern, topics }) => sum + pattern.length + topics.join().length, 0);
}

/** A group as the log has it. */
export class StoredGroup {
  header: Header = {
    kind: 'classic',
    epoch: 0,
    protocolType: null,
    changedMs: 0,
    protocolName: null,
    leaderId: null,
    rebalancing: false,
  };
  patterns: PatternMatches[] = [];
  readonly members = new Map<string, MemberRecord>();
  readonly offsets = new OffsetTable();
  /** By producer id: the offsets of open transactions. */
  readonly pending = new Map<number, OffsetTable>();
  private membershipBytes = 0;

  constructor(readonly id: string) {}

  get bytes(): number {
    let bytes = GROUP_BYTES + this.id.length + this.membershipBytes + this.offsets.bytes;
    for (const table of this.pending.values()) bytes += table.bytes;
    return bytes;
  }

  get isUnused(): boolean {
    return this.members.size === 0 && this.offsets.topics.size === 0 && this.pending.size === 0;
  }

  update({ header, members, removed, patterns }: Omit<Applied<'membership'>, 'kind' | 'groupId'>): void {
    if (header.kind !== this.header.kind) {
      this.members.clear();
      this.patterns = [];
      this.membershipBytes = 0;
    }
    this.header = header;
    for (const id of removed) {
      this.membershipBytes -= memberBytes(this.members.get(id));
      this.members.delete(id);
    }
    for (const member of members) {
      this.membershipBytes += memberBytes(member) - memberBytes(this.members.get(member.id));
      this.members.set(member.id, member);
    }
    if (patterns === null) return;
    this.membershipBytes += patternBytes(patterns) - patternBytes(this.patterns);
    this.patterns = patterns;
  }
}
