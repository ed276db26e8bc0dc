/** Divides the process's limit on descriptors, so that neither clients nor files can starve the other. */
import { readFileSync } from 'node:fs';

const MOST_OPEN_FILES = 16_384;
/** For journals, peer links, the admin port and Node itself. */
const MOST_SPARE = 1024;
/** Node raises its limit to the system's at start, and this is the least that macOS then gives. */
const USUAL_LIMIT = 10_240;

function descriptorLimit(): number {
  const limits = process.platform === 'linux' ? readFileSync('/proc/self/limits', 'latin1') : '';
  return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? USUAL_LIMIT);
}

/** How many segment files the whole process may keep open. */
export function openFileBudget(): number {
  return Math.min(MOST_OPEN_FILES, Math.floor(descriptorLimit() / 4));
}

export function clientSocketBudget(): number {
  const limit = descriptorLimit();
  return limit - openFileBudget() - Math.min(MOST_SPARE, Math.floor(limit / 4));
}
