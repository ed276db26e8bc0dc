import { isatty } from 'node:tty';
import { destination } from 'pino';

const STANDARD_OUTPUT = 1;

/** Where log lines go: to standard output, readable on a terminal and as JSON anywhere else. */
export async function openLogOutput(): Promise<(line: string) => void> {
  // Synchronous, so that the lines before a crash are not lost.
  const output = destination({ dest: STANDARD_OUTPUT, sync: true });
  if (!isatty(STANDARD_OUTPUT)) return (line) => void output.write(line);

  const { prettyFactory } = await import('pino-pretty');
  const prettify = prettyFactory({ ignore: 'node', singleLine: true, translateTime: 'SYS:HH:MM:ss.l' });
  // Text from a client must not steer the terminal.
  const defuse = (key: string, value: unknown): unknown =>
    typeof value === 'string' ? value.replace(key === 'stack' ? /[^\P{Cc}\n]/gu : /\p{Cc}/gu, '\ufffd') : value;
  return (line) => void output.write(prettify(JSON.parse(line, defuse)));
}
