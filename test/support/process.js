import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { BIN } from './broker.js';

/** For tap's `skip` option. */
export const withoutKcat = spawnSync('kcat', ['-V']).status === 0 ? false : 'kcat is not installed';

/** A child process whose output gathers in `stdout` and `stderr`. `ended` resolves to it, with its `status`. */
export function launch(file, args, { env = {}, cwd } = {}) {
  const child = spawn(file, args.map(String), { cwd, env: { ...process.env, NODE_OPTIONS: '', ...env } });
  const chunks = [];
  const run = {
    child,
    stderr: '',
    get bytes() {
      return Buffer.concat(chunks);
    },
    get stdout() {
      return this.bytes.toString();
    },
  };
  child.stdout.on('data', (chunk) => chunks.push(chunk));
  child.stderr.on('data', (text) => {
    run.stderr += text;
  });
  // A command may rightly end before it has read all of its input.
  child.stdin.on('error', () => child.stdin.destroy());
  run.ended = once(child, 'close').then(([status]) => Object.assign(run, { status }));
  return run;
}

/** Runs a program to its end, with `options.input` as its standard input. */
export function execute(file, args, options = {}) {
  const run = launch(file, args, options);
  run.child.stdin.end(options.input);
  return run.ended;
}

/** The `millrace` command with `env`. A command line is a list of arguments, or a string that is split at spaces. */
export function commandLine(env) {
  const using = (method) => (line, options) => {
    const args = [BIN, ...(Array.isArray(line) ? line : line.split(' '))];
    return method(process.execPath, args, { ...options, env: { ...env, ...options?.env } });
  };
  const run = using(execute);
  const json = async (line, options) => {
    const { status, stdout, stderr } = await run(Array.isArray(line) ? [...line, '--json'] : `${line} --json`, options);
    if (status !== 0) throw new Error(`millrace ${line} failed: ${stderr}`);
    return JSON.parse(stdout);
  };
  return Object.assign(run, { json, launch: using(launch) });
}

/** Waits for what another process brings about. The test's own timeout ends a wait in vain. */
export async function until(condition) {
  while (!(await condition())) await sleep(10);
}
