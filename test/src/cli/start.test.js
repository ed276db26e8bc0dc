import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { spawnBroker, toArguments } from '../../support/broker.js';
import { clientOf, createTopic, produceValues, readValues } from '../../support/client.js';
import { commandLine, until } from '../../support/process.js';

const millrace = commandLine({});

t.test('a mistake gives one line and a failing exit, and disturbs no running broker', async (t) => {
  const broker = await spawnBroker(t);
  const scratch = t.testdir({ file: '' });
  const base = { port: 0, shards: 1, dataDir: join(scratch, 'data') };
  const mistakes = [
    [{ port: broker.port, adminPort: 0, rpcPort: 0 }, /already in use.*--port/],
    [{ adminPort: broker.adminPort }, /already in use.*--admin-port/],
    [{ rpcPort: broker.rpcPort }, /in use.*--rpc-port/],
    [{ dataDir: broker.dataDir }, /in use by another broker/],
    [{ dataDir: join(scratch, 'file') }, /Cannot use the data directory/],
    [{ port: 'kafka' }, /--port.*from 0 to 65535/],
    [{ prot: 1 }, /unknown option '--prot'.*--port/],
    [{ set: { 'num.partition': 1 } }, /the nearest is num.partitions/],
    [{ host: '0.0.0.0', allowAnonymous: 'false' }, /--allow-anonymous/],
  ];
  for (const [flags, message] of mistakes) {
    const { status, stderr } = await millrace(['start', ...toArguments({ ...base, ...flags })]);
    t.equal(status, 1);
    t.match(stderr, /^millrace: [^\n]+\n$/);
    t.match(stderr, message);
  }
  t.equal((await fetch(`${broker.adminUrl}/ready`)).status, 200);
});

t.test('each signal stops it cleanly, and the data is there afterwards with any number of shards', async (t) => {
  const broker = await spawnBroker(t, { env: { MILLRACE_RACK: 'from-a-variable', MILLRACE_SET: 'num.partitions=3' } });
  t.equal(broker.bootstrap, `127.0.0.1:${broker.port}`);
  const client = clientOf(t, broker.bootstrap);
  await createTopic(client, 'kept');
  const written = [];
  for (const [signal, shards] of [
    ['SIGTERM', 2],
    ['SIGINT', 1],
    ['SIGKILL', 1],
  ]) {
    written.push(signal);
    await produceValues(client, 'kept', 2, [signal]);
    const { code } = await broker.stop(signal);
    if (signal !== 'SIGKILL') t.same([code, broker.stderr, readdirSync(join(broker.dataDir, 'lock'))], [0, '', []]);
    await broker.start({ shards });
    t.same(await readValues(client, 'kept', 2), written);
  }
  t.match(await client.metadata(['kept']), { brokers: [{ rack: 'from-a-variable' }] });
  t.equal(JSON.parse(readFileSync(join(broker.dataDir, 'node.json'))).generation, 4);
  t.same(
    broker.logs.filter(({ level }) => level >= 40),
    [],
  );
});

t.test('a node that waits for its seeds is not ready, and still stops cleanly', async (t) => {
  const gone = await spawnBroker(t);
  await gone.stop();
  const flags = {
    port: 0,
    adminPort: gone.adminPort,
    rpcPort: 0,
    shards: 1,
    nodeId: 1,
    seeds: `127.0.0.1:${gone.rpcPort}`,
  };
  const run = millrace.launch(['start', ...toArguments({ ...flags, dataDir: t.testdir() })]);
  t.teardown(() => run.child.kill('SIGKILL'));
  let response;
  await until(async () => {
    [{ value: response }] = await Promise.allSettled([fetch(`${gone.adminUrl}/ready`)]);
    return response !== undefined;
  });
  t.equal(response.status, 503);
  run.child.kill('SIGTERM');
  t.match(await run.ended, { status: 0, stderr: /^$/ });
});

t.test('a shard that dies takes the process down', async (t) => {
  const killer = `import { isMainThread } from 'node:worker_threads';
    import { existsSync } from 'node:fs';
    if (!isMainThread) setInterval(() => { if (existsSync(process.env.TRIGGER)) throw new Error('planted'); }, 10);`;
  const scratch = t.testdir({ 'killer.mjs': killer });
  const trigger = join(scratch, 'trigger');
  const broker = await spawnBroker(t, {
    nodeArguments: ['--import', join(scratch, 'killer.mjs')],
    env: { TRIGGER: trigger },
  });
  broker.isReady = false;
  writeFileSync(trigger, '');
  t.equal((await broker.exited).code, 1);
  t.match(broker.stderr, 'planted');
});

t.test("no thread of an idle node pays for Node's HTTP client", async (t) => {
  const probe = `import { existsSync, writeSync } from 'node:fs';
    const timer = setInterval(() => {
      if (!existsSync(process.env.TRIGGER)) return;
      clearInterval(timer);
      writeSync(2, process.moduleLoadList.some((name) => name.includes('undici')) + ';');
    }, 10);`;
  const scratch = t.testdir({ 'probe.mjs': probe });
  const trigger = join(scratch, 'trigger');
  const broker = await spawnBroker(t, {
    shards: 1,
    nodeArguments: ['--import', join(scratch, 'probe.mjs')],
    env: { TRIGGER: trigger },
  });
  writeFileSync(trigger, '');
  await until(() => broker.stderr.split(';').length > 2);
  t.equal(broker.stderr, 'false;false;');
});
