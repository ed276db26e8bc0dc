import type { GroupHost } from '../group.js';
import type { PatternMatches } from '../state/records.js';
import { patternBytes } from '../state/stored-group.js';
import { isSameList } from './partitions.js';

/** New topics are matched at once. This is for changes in what the members may see. */
const REFRESH_MS = 60_000;

/** The topics that match each regular expression of a group's members. */
export class Patterns {
  private readonly known = new Map<string, PatternMatches & { freshUntilMs: number }>();
  private hasChanged = false;

  constructor(private readonly host: GroupHost) {}

  restore(patterns: readonly PatternMatches[]): void {
    for (const matches of patterns) this.known.set(matches.pattern, { ...matches, freshUntilMs: 0 });
  }

  topicsOf(pattern: string): readonly string[] {
    return this.known.get(pattern)?.topics ?? [];
  }

  isFresh(pattern: string): boolean {
    const matches = this.known.get(pattern);
    const { clock, view } = this.host;
    return (
      matches !== undefined && matches.horizon >= view.counters.nextGroup && clock.monotonic() < matches.freshUntilMs
    );
  }

  growth(matches: PatternMatches): number {
    const old = this.known.get(matches.pattern);
    return patternBytes([matches]) - patternBytes(old === undefined ? [] : [old]);
  }

  /** Returns whether the topics differ from those known. */
  learn(matches: PatternMatches): boolean {
    const old = this.known.get(matches.pattern);
    if (old !== undefined && old.horizon > matches.horizon) return false;
    this.known.set(matches.pattern, { ...matches, freshUntilMs: this.host.clock.monotonic() + REFRESH_MS });
    const differs = old === undefined || !isSameList(old.topics, matches.topics);
    this.hasChanged ||= differs;
    return differs;
  }

  /** Forgets the patterns that no member has any more. Null if the log is up to date. */
  takeChanges(members: Iterable<{ pattern: string | null }>): PatternMatches[] | null {
    if (this.known.size === 0) return null;
    const used = new Set(Array.from(members, ({ pattern }) => pattern));
    for (const pattern of this.known.keys()) if (!used.has(pattern)) this.hasChanged = this.known.delete(pattern);
    if (!this.hasChanged) return null;
    this.hasChanged = false;
    return [...this.known.values()];
  }
}
