import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { FLAGS } from '#src/config/flags.js';
import { resolveConfig } from '#src/config/node-config.js';
import { parseSize, withoutUnit } from '#src/config/units.js';

const directory = t.testdir({ secret: `${'s'.repeat(32)}\r\n`, weak: 'hunter2' });

function fromFile(content, flags = {}) {
  const config = join(directory, 'server.properties');
  writeFileSync(config, content);
  return resolveConfig({ ...flags, config });
}

t.test('a properties file reads the same however it was saved', (t) => {
  const lines = [
    '# A comment',
    '! and another',
    '',
    'num.partitions = 6  ',
    '  broker.id: 3',
    'rack Zürich',
    'log.retention.hours=\\',
    '  7d',
    'memory=2 GiB',
  ];
  const saved = {
    plain: lines.join('\n'),
    'CRLF with a BOM': `\ufeff${lines.join('\r\n')}\r\n`,
    'UTF-16': Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le'),
    CR: lines.join('\r'),
  };
  for (const [name, content] of Object.entries(saved)) {
    const { settings, nodeId, rack, memoryBytes } = fromFile(content);
    t.same(
      [settings.given, nodeId, rack, memoryBytes],
      [{ 'num.partitions': '6', 'log.retention.hours': '168' }, 3, 'Zürich', 2 ** 31],
      name,
    );
  }
  t.end();
});

t.test('flags override the file, setting by setting', (t) => {
  const config = fromFile('port=1\nshards=2\nnum.partitions=6\nmax.connections=5', {
    port: 2,
    set: [['num.partitions', '7']],
  });
  t.match(config, { port: 2, shards: 2, settings: { 'num.partitions': 7, 'max.connections': 5 } });
  t.end();
});

t.test('a mistake in the file is named, with its line and its cure, and never with a secret', (t) => {
  const mistakes = [
    ['\r\nnum.partitons=3', /line 2: "num.partitons" is not a broker setting; the nearest is num.partitions/],
    ['admin.prot=1', /the nearest is admin.port/],
    ['num.partitions=3 # three', /line 1: num.partitions must be a whole number/],
    ['log.retention.hours=30m', /must be a whole number.*"30m"/],
    ['port=http', /port must be a port/],
    ['listeners=SASL_SSL://:9093', /has no listeners: use host, port, auth/],
    ['ssl.key.password=hunter2', /^(?!.*hunter2).*has no ssl.key.password/],
    ['superuser.password=hunter2', /^(?!.*hunter2).*is not a broker setting/],
    ['__proto__=1', /is not a broker setting/],
    [Buffer.from('port=1', 'utf16le'), /not UTF-8/],
  ];
  for (const [content, message] of mistakes) t.throws(() => fromFile(content), { name: 'OperatorError', message });
  t.throws(() => resolveConfig({ config: join(directory, 'none') }), { message: /Cannot read --config/ });
  t.end();
});

t.test('sizes, durations, addresses and lists take their usual spellings', (t) => {
  t.same(['1048576', '1m', '1MB', '1 MiB', '1024k', '1Mi', '0.5g'].map(parseSize), [
    ...new Array(6).fill(2 ** 20),
    2 ** 29,
  ]);
  t.same(['', 'MB', '1,5G', '-1', '1.5', '1 mile'].map(parseSize), new Array(6).fill(undefined));
  const values = [
    ['log.retention.ms', '7d', '604800000'],
    ['log.retention.ms', '-1', '-1'],
    ['log.retention.ms', '9223372036854775807', '9223372036854775807'],
    ['offsets.retention.minutes', '2 hours', '120'],
    ['log.segment.bytes', '1GiB', '1073741824'],
    ['log.segment.bytes', '1h', '1h'],
    ['num.partitions', '1k', '1k'],
  ];
  for (const [name, text, expected] of values) t.equal(withoutUnit(name, text), expected);
  t.same(FLAGS.seeds.parse('a:1, [::1]:2,b,'), [
    { host: 'a', port: 1 },
    { host: '::1', port: 2 },
    { host: 'b', port: 33145 },
  ]);
  t.same(FLAGS.set.parse('a.b=1 super.users=User:CN=Ann Lee,O=x;User:bo'), [
    ['a.b', '1'],
    ['super.users', 'User:CN=Ann Lee,O=x;User:bo'],
  ]);
  t.same(
    [FLAGS.seeds.parse('a:70000'), FLAGS.host.parse('a:1'), FLAGS.set.parse('a')],
    [undefined, undefined, undefined],
  );
  t.end();
});

t.test('nothing is open beyond loopback unless the flags say so', (t) => {
  const mutualTls = { tlsCert: 'c', tlsKey: 'k', tlsCa: 'a' };
  const seeds = [{ host: 'node-a', port: 1 }];
  const refused = [
    ...['0.0.0.0', '::', '192.0.2.1', 'node-a', '127.example'].map((host) => [
      { host },
      /--auth scram.*--allow-anonymous/,
    ]),
    [{ host: '0.0.0.0', tlsCert: 'c', tlsKey: 'k' }, /--allow-anonymous/],
    [{ host: '0.0.0.0', auth: 'scram', seeds }, /--cluster-secret-file/],
    [{ host: '0.0.0.0', allowAnonymous: true, seeds }, /--cluster-secret-file/],
    [{ seeds }, /--cluster-secret-file/],
    [{ clusterSecretFile: join(directory, 'weak') }, /^(?!.*hunter2).*fewer than 16/],
    [{ superuser: 'root' }, /Add --auth scram/],
    [{ tlsCa: 'a' }, /both --tls-cert and --tls-key/],
    [{ advertise: { host: '0.0.0.0', port: 1 } }, /Clients cannot connect/],
  ];
  for (const [flags, message] of refused) t.throws(() => resolveConfig(flags), { name: 'OperatorError', message });

  const peersOf = (flags) => resolveConfig(flags).security;
  for (const host of ['127.0.0.2', '::1', 'localhost'])
    t.match(peersOf({ host }), { rpcBindHost: host, clusterSecret: null });
  t.match(peersOf({ host: '0.0.0.0', allowAnonymous: true }), { rpcBindHost: '127.0.0.1' });
  t.match(peersOf({ host: '0.0.0.0', ...mutualTls, seeds }), { rpcBindHost: '0.0.0.0' });
  t.equal(
    peersOf({ host: '0.0.0.0', auth: 'scram', seeds, clusterSecretFile: join(directory, 'secret') }).clusterSecret,
    's'.repeat(32),
  );
  t.not(
    peersOf({ auth: 'scram' }).clusterSecret,
    peersOf({ auth: 'scram' }).clusterSecret,
    'no peer can guess its way past logins',
  );
  t.end();
});
