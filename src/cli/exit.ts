import { inspect } from 'node:util';

/** Ends the process: with one line for an operator's mistake, and with the stack for anything else. */
export function exitWith(error: unknown): never {
  // By name, since an error that has crossed from another thread has lost its class.
  const isOperators = error instanceof Object && 'name' in error && error.name === 'OperatorError';
  const report = isOperators ? (error as Error).message.replace(/[\p{Cc}\p{Bidi_Control}]+/gu, ' ') : inspect(error);
  process.stderr.write(`millrace: ${report}\n`);
  process.exit(1);
}
