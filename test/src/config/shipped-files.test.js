import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { FLAGS, variableOf } from '#src/config/flags.js';
import { resolveConfig } from '#src/config/node-config.js';
import { PASSWORD_VARIABLE } from '#src/config/security-config.js';
import { execute } from '../../support/process.js';

const pathOf = (name) => fileURLToPath(new URL(`../../../${name}`, import.meta.url));
const read = (name) => readFileSync(pathOf(name), 'utf8');

t.test('the reference tables in docs/ match the code', async (t) => {
  t.match(await execute(process.execPath, [pathOf('scripts/reference.js'), '--check']), { status: 0, stderr: /^$/ });
});

t.test("the manual's configuration file is accepted", (t) => {
  const directory = t.testdir({ file: /```properties\n([^`]+)```/.exec(read('docs/configuration.md'))[1] });
  t.match(resolveConfig({ config: join(directory, 'file') }), {
    memoryBytes: 2 ** 32,
    settings: { given: { 'log.retention.ms': '259200000' } },
  });
  t.end();
});

t.test('the variables of the image and the StatefulSet describe a valid node', (t) => {
  const pairs = [
    ...read('Dockerfile').matchAll(/(MILLRACE_\w+)=(\S+)/g),
    ...read('deploy/kubernetes.yaml').matchAll(/name: (MILLRACE_\w+)(?:, value: "?([^"\s]+))?/g),
  ];
  const { [PASSWORD_VARIABLE]: password, ...variables } = {
    ...Object.fromEntries(
      pairs.map(([, name, value = '1']) => [
        name,
        value.replace('$(POD)', 'millrace-1').replace('$(NAMESPACE)', 'default'),
      ]),
    ),
    MILLRACE_CLUSTER_SECRET_FILE: join(t.testdir({ secret: 's'.repeat(64) }), 'secret'),
  };
  const flags = Object.entries(variables).map(([variable, text]) => {
    const name = Object.keys(FLAGS).find((candidate) => variableOf(candidate) === variable);
    const value = FLAGS[name]?.parse(text);
    t.not(value, undefined, variable);
    return [name, value];
  });
  t.match(resolveConfig(Object.fromEntries(flags), password), {
    nodeId: 1,
    rpcHost: 'millrace-1.millrace.default.svc',
    seeds: { length: 3 },
    security: { scram: true, rpcBindHost: '0.0.0.0', superuser: { name: 'admin', password } },
  });
  t.end();
});
