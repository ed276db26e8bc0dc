/** Clients' regular expressions, in RE2's syntax. They take linear time, where JavaScript's own can take for ever. */
import { createRequire } from 'node:module';
import { type Clock, nextTurn } from '../../ipc/clock.js';

const MAX_PATTERN_LENGTH = 4096;
/** Counted repeats are written out, so that a short pattern can be a long program. */
const MAX_INSTRUCTIONS = 10_000;
/** The exact size is known only after compiling, so this bounds an estimate from above. */
const MAX_ESTIMATED_INSTRUCTIONS = 5 * MAX_INSTRUCTIONS;
/** RE2's own limit on a count, and on the product of nested ones. */
const MAX_REPEATS = 1000;
/** Ignoring case visits every character of a range, which takes milliseconds for a wide one. */
const MAX_FOLDED_WIDE_RANGES = 8;
const SLICE_MS = 2;

const REPEATS_TOO_MUCH = { fault: 'The regular expression repeats too much.' };

export interface Pattern {
  /** Whether all of `text` matches. */
  testExact(text: string): boolean;
}

/** Takes every count after a group, or after a quotation that may be empty, to apply to the whole pattern. */
function estimateInstructions(source: string): number {
  let [instructions, copies] = [source.length, 1];
  for (const [, groupEnd, least, most] of source.matchAll(/(\)|\\E)?\{(\d+)(?:,(\d*))?\}/g)) {
    const count = Math.min(MAX_REPEATS, Math.max(1, Number(least), Number(most ?? 0)));
    if (groupEnd === undefined) instructions += count;
    else copies = Math.min(MAX_REPEATS, copies * count);
  }
  return instructions * copies;
}

function countFoldedWideRanges(source: string): number {
  return /\(\?[a-z]*i/i.test(source) ? (source.match(/-(?:\P{ASCII}|\\x\{)/gu)?.length ?? 0) : 0;
}

export function compilePattern(source: string): Pattern | { fault: string } {
  if (source.length > MAX_PATTERN_LENGTH)
    return { fault: `The regular expression is longer than ${MAX_PATTERN_LENGTH} characters.` };
  if (estimateInstructions(source) > MAX_ESTIMATED_INSTRUCTIONS) return REPEATS_TOO_MUCH;
  if (countFoldedWideRanges(source) > MAX_FOLDED_WIDE_RANGES)
    return { fault: `A regular expression that ignores case may have ${MAX_FOLDED_WIDE_RANGES} ranges beyond ASCII.` };
  // Loaded on first use, to keep it out of start-up.
  const { RE2JS, RE2JSException }: typeof import('re2js') = createRequire(import.meta.url)('re2js');
  try {
    const pattern = RE2JS.compile(source);
    return pattern.programSize() <= MAX_INSTRUCTIONS ? pattern : REPEATS_TOO_MUCH;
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
