/** Clients' regular expressions, in RE2's syntax. They take linear time, where JavaScript's own can take for ever. */
import { createRequire } from 'node:module';
import { type Clock, nextTurn } from '../../ipc/clock.js';

const MAX_PATTERN_LENGTH = 4096;
/** Counted repeats are written out, so that a short pattern can be a long program. */
const MAX_INSTRUCTIONS = 10_000;
const SLICE_MS = 2;

export interface Pattern {
  /** Whether all of `text` matches. */
  testExact(text: string): boolean;
}

export function compilePattern(source: string): Pattern | { fault: string } {
  if (source.length > MAX_PATTERN_LENGTH)
    return { fault: `The regular expression is longer than ${MAX_PATTERN_LENGTH} characters.` };
  // Loaded on first use, to keep it out of start-up.
  const { RE2JS, RE2JSException }: typeof import('re2js') = createRequire(import.meta.url)('re2js');
  try {
    const pattern = RE2JS.compile(source);
    return pattern.programSize() <= MAX_INSTRUCTIONS ? pattern : { fault: 'The regular expression repeats too much.' };
  } catch (error) {
    if (error instanceof RE2JSException) return { fault: error.message };
    throw error;
  }
}

/** The names that match. Other work runs between slices. */
export async function matching(pattern: Pattern, names: readonly string[], clock: Clock): Promise<string[]> {
  const matches: string[] = [];
  let pauseMs = clock.monotonic() + SLICE_MS;
  for (const name of names) {
    if (pattern.testExact(name)) matches.push(name);
    if (clock.monotonic() < pauseMs) continue;
    await nextTurn(clock);
    pauseMs = clock.monotonic() + SLICE_MS;
  }
  return matches;
}
