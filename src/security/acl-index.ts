import { isIPv6, SocketAddress } from 'node:net';
import type { Acl } from '../../ipc/cluster/security-tables.js';
import { OPERATIONS } from './access.js';
import { ALL_OPERATIONS, ANY_USER, PatternType, Permission, WILDCARD } from './acl-codes.js';

const EVERYTHING = -1;
/** Ends a name that no ACL spells out, so that only patterns which cover its whole family match it. */
const UNNAMED = '\0';

const IMPLIED: Readonly<Record<number, number>> = {
  [OPERATIONS.read]: OPERATIONS.describe,
  [OPERATIONS.write]: OPERATIONS.describe,
  [OPERATIONS.delete]: OPERATIONS.describe,
  [OPERATIONS.alter]: OPERATIONS.describe,
  [OPERATIONS.alterConfigs]: OPERATIONS.describeConfigs,
};

/** Sets of operations, as bits by their codes. */
interface Rule {
  readonly host: string;
  readonly allowed: number;
  readonly denied: number;
}

interface Pattern {
  readonly name: string;
  readonly byPrincipal: Map<string, Rule[]>;
  /** Of a prefix, the longest other prefix that it starts with. */
  shorter: Pattern | undefined;
}

export interface Asker {
  readonly principal: string;
  readonly host: string;
}

/** Ordered by strength: what any matching pattern says overrides anything lower. */
export const Ruling = { noAcl: 0, notAllowed: 1, allowed: 2, denied: 3 } as const;

function toRule({ host, operation, permissionType }: Acl): Rule {
  const named = operation === ALL_OPERATIONS ? EVERYTHING : 1 << operation;
  const isAllow = permissionType === Permission.allow;
  return {
    // Kafka's tools write IPv6 addresses in full, and sockets report the short form.
    host: isIPv6(host) && !host.includes('%') ? new SocketAddress({ address: host, family: 'ipv6' }).address : host,
    allowed: isAllow ? named | (1 << (IMPLIED[operation] ?? operation)) : 0,
    denied: isAllow ? 0 : named,
  };
}

function ruleOn(rules: readonly Rule[] | undefined, host: string, bit: number): number {
  let ruling: number = Ruling.notAllowed;
  if (rules === undefined) return ruling;
  for (const rule of rules) {
    if (rule.host !== WILDCARD && rule.host !== host) continue;
    if (rule.denied & bit) return Ruling.denied;
    if (rule.allowed & bit) ruling = Ruling.allowed;
  }
  return ruling;
}

function consult(pattern: Pattern | undefined, { principal, host }: Asker, bit: number): number {
  if (pattern === undefined) return Ruling.noAcl;
  const { byPrincipal } = pattern;
  return Math.max(ruleOn(byPrincipal.get(principal), host, bit), ruleOn(byPrincipal.get(ANY_USER), host, bit));
}

/** The ACLs of one resource type. A check allocates nothing, and its cost grows with the logarithm of their number. */
export class AclIndex {
  private readonly literals = new Map<string, Pattern>();
  private readonly wildcard: Pattern | undefined;
  /** Sorted by name. */
  private readonly prefixes: readonly Pattern[];

  constructor(acls: readonly Acl[]) {
    const prefixes = new Map<string, Pattern>();
    for (const acl of acls) {
      const patterns = acl.patternType === PatternType.prefixed ? prefixes : this.literals;
      const name = acl.resourceName;
      const pattern = patterns.get(name) ?? { name, byPrincipal: new Map<string, Rule[]>(), shorter: undefined };
      patterns.set(name, pattern);
      const rules = pattern.byPrincipal.get(acl.principal) ?? [];
      pattern.byPrincipal.set(acl.principal, rules);
      rules.push(toRule(acl));
    }
    this.wildcard = this.literals.get(WILDCARD);
    this.prefixes = [...prefixes.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    for (const [at, pattern] of this.prefixes.entries())
      pattern.shorter = covering(this.prefixes[at - 1], pattern.name);
  }

  rule(asker: Asker, operation: number, name: string): number {
    const bit = 1 << operation;
    let ruling = Math.max(consult(this.literals.get(name), asker, bit), consult(this.wildcard, asker, bit));
    for (let prefix = covering(this.lastUpTo(name), name); prefix !== undefined; prefix = prefix.shorter) {
      ruling = Math.max(ruling, consult(prefix, asker, bit));
    }
    return ruling;
  }

  /** Names such that, if an operation is allowed on any resource, it is allowed on one of these. */
  *representativeNames(): Iterable<string> {
    yield UNNAMED;
    yield* this.literals.keys();
    for (const { name } of this.prefixes) yield name + UNNAMED;
  }

  private lastUpTo(name: string): Pattern | undefined {
    let [low, high] = [0, this.prefixes.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.prefixes[middle] as Pattern).name <= name) low = middle + 1;
      else high = middle;
    }
    return low === 0 ? undefined : this.prefixes[low - 1];
  }
}

/** Every prefix of `name` is also a prefix of whatever sorts between it and `name`, so `before`'s chain holds them all. */
function covering(before: Pattern | undefined, name: string): Pattern | undefined {
  let prefix = before;
  while (prefix !== undefined && !name.startsWith(prefix.name)) prefix = prefix.shorter;
  return prefix;
}
