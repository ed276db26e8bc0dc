/** Parsers for commander, each of which says what it expected. */
import { InvalidArgumentError } from 'commander';
import { POSITION_FORMS, type Position, parsePosition } from '../../operations/positions.js';

const MAX_INT32 = 2 ** 31 - 1;

export function wholeNumber(min: number, max = MAX_INT32): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

export const index = wholeNumber(0);

/** For an option that may be repeated, or given a list with commas. */
export function listOf<T>(item: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...new Set([...earlier, ...text.split(',').map((part) => item(part.trim()))])];
}

export function oneOf<Choice extends string>(choices: readonly Choice[]): (text: string) => Choice {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  return (text) => {
    const choice = choices.find((candidate) => plain(candidate) === plain(text));
    if (choice === undefined) throw new InvalidArgumentError(`It must be one of ${choices.join(', ')}.`);
    return choice;
  };
}

export type Assignments = [name: string, value: string][];

export function assignment(text: string, earlier: Assignments = []): Assignments {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('It must be NAME=VALUE.');
  return [...earlier, [text.slice(0, at).trim(), text.slice(at + 1)]];
}

export function position(text: string): Position {
  const parsed = parsePosition(text);
  if (parsed === undefined) throw new InvalidArgumentError(`It must be ${POSITION_FORMS}.`);
  return parsed;
}

/** A tab is hard to type, so `\t` stands for one. */
export function separator(text: string): string {
  if (text === '') throw new InvalidArgumentError('It must not be empty.');
  return text.replaceAll('\\t', '\t');
}
