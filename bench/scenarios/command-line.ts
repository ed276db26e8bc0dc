import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ensure } from '../load/ledger.js';
import { cost, rate } from '../measure.js';
import type { Scenario } from '../scenario.js';
import { run } from '../targets/local.js';
import { PROGRAM } from '../targets/millrace.js';

const LINES_PER_SECOND = 700_000;

/** Runs a program between two files, and returns how many seconds it took. */
async function timed([file, ...rest]: readonly [string, ...string[]], from: string, to: string): Promise<number> {
  const [input, output] = await Promise.all([open(from), open(to, 'w')]);
  try {
    const startMs = performance.now();
    const [status] = await once(spawn(file, rest, { stdio: [input.fd, output.fd, 'ignore'] }), 'exit');
    ensure(status === 0, `${[file, ...rest].join(' ')} ended with status ${status}`);
    return (performance.now() - startMs) / 1000;
  } finally {
    await Promise.all([input.close(), output.close()]);
  }
}

export const commandLine: Scenario = {
  name: 'command-line',
  summary: 'topic produce and topic consume beside kcat, on lines of 100 bytes, and the time of topic list',
  needs: 'millrace',
  async run(trial) {
    const [source, copy] = [join(trial.local.directory, 'lines'), join(trial.local.directory, 'copy')];
    const lines = Math.ceil(Math.min(LINES_PER_SECOND * trial.options.seconds, trial.budgetBytes / 500));
    await writeFile(source, Buffer.alloc(lines * 100, `${'line '.repeat(19)}ends\n`));
    const { bootstrap } = trial.client.options;
    const [ours, theirs] = [(await trial.topic(1)).name, (await trial.topic(1)).name];
    const millrace = (...words: string[]): Promise<number> =>
      timed([process.execPath, PROGRAM, 'topic', ...words, '-b', bootstrap], source, copy);
    const kcat = (...flags: string[]): Promise<number> =>
      timed(['kcat', '-b', bootstrap, '-t', theirs, ...flags], source, copy);

    const figures = [
      rate('topic produce', lines / (await millrace('produce', ours)), 'lines/s'),
      rate('kcat -P', lines / (await kcat('-P')), 'lines/s'),
      rate('kcat -C', lines / (await kcat('-C', '-c', String(lines))), 'lines/s'),
      rate('topic consume', lines / (await millrace('consume', ours)), 'lines/s'),
    ];
    await run('cmp', [source, copy]);
    return [...figures, cost('topic list', 1000 * (await millrace('list')), 'ms')];
  },
};
