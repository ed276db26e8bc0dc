// Runs the README's commands as they stand there, moved only to free ports and a temporary directory.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { freePorts } from './support/cluster.js';
import { execute, launch, until } from './support/process.js';

const cwd = fileURLToPath(new URL('..', import.meta.url));
const readme = readFileSync(join(cwd, 'README.md'), 'utf8');
const blocks = (language) =>
  [...readme.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\n\`\`\``, 'gs'))].map((match) => match[1]);
const [start, test, quickStart, cluster, ...untested] = blocks('sh');

/** Resolves to the match once a long-running command has printed `ready`. */
async function serve(t, commandLine, ready, env) {
  // The shell and npm pass no signal on, so the command gets a process group of its own.
  const run = launch('bash', ['-c', `set -m; ${commandLine} & trap 'kill -- -$!' TERM; wait; wait`], { cwd, env });
  t.teardown(() => run.child.kill() && run.ended);
  await until(() => ready.test(run.stdout) || run.child.exitCode !== null);
  t.match(run.stdout, ready, run.stderr);
  return ready.exec(run.stdout);
}

async function runQuickStart(t, commands, bootstrap) {
  const { stdout, stderr, status } = await execute('bash', ['-ec', commands], {
    cwd,
    env: { MILLRACE_BOOTSTRAP: bootstrap },
  });
  t.equal(status, 0, stderr);
  for (const value of ['tea', 'coffee']) t.match(stdout, value);
}

t.test('the README has no other commands, and its test command is the one that runs this file', async (t) => {
  t.same([test, untested], ['npm install && npm test', []]);
});

t.test('a broker starts, serves the quick start and shows its console', async (t) => {
  const env = { MILLRACE_PORT: '0', MILLRACE_ADMIN_PORT: '0', MILLRACE_RPC_PORT: '0', MILLRACE_DATA_DIR: t.testdir() };
  const [line] = await serve(t, start.replace('npm install && ', ''), /^\{.*Ready on.*\}$/m, env);
  const { bootstrap, adminUrl } = JSON.parse(line);
  await runQuickStart(t, quickStart, bootstrap);
  t.match(await (await fetch(adminUrl)).text(), /<title>.*Millrace/);
});

t.test('three nodes start, and serve the quick start after one is killed', async (t) => {
  const first = await freePorts(210);
  const flags = `--data-dir '${t.testdir()}' --port ${first} --admin-port ${first + 3} --rpc-port ${first + 6}`;
  const [, bootstrap, pid] = await serve(
    t,
    `${cluster} -- ${flags}`,
    /is ready on (\S+)\. .*\n.*kill -9 one of (\d+),/,
  );
  process.kill(Number(pid), 'SIGKILL');
  await runQuickStart(t, quickStart, bootstrap);
});

t.test('the embedding example runs and ends by itself', async (t) => {
  const { stdout, status } = await execute(process.execPath, ['--input-type=module', '-e', ...blocks('js')], { cwd });
  t.equal(status, 0);
  t.match(stdout, /^127\.0\.0\.1:\d+\n$/);
});

t.test('every page is listed, and every link between the pages leads to a file', async (t) => {
  const pages = readdirSync(join(cwd, 'docs')).filter((name) => name.endsWith('.md'));
  t.same(
    pages.filter((name) => !readme.includes(`(docs/${name})`)),
    [],
  );
  const broken = ['README.md', 'CHANGELOG.md', ...pages.map((name) => `docs/${name}`)].flatMap((page) =>
    [...readFileSync(join(cwd, page), 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g)]
      .filter(([, target]) => !existsSync(join(cwd, dirname(page), target)))
      .map(([, target]) => `${page}: ${target}`),
  );
  t.same(broken, []);
});
