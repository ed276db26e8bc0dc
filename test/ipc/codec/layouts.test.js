// Released nodes store these layouts and send them to their peers, also during a rolling upgrade. A new field needs
// `since` and a new format. Only a new name, or a message that never leaves its node, may change the fixture.
import { globSync, readFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import t from 'tap';
import { layouts } from '../../support/layouts.js';

const standIn = import.meta.resolve('../../support/layouts.js');
const MAKERS = /\/(codec\/compile|calls\/declare)\.js/;
const THREADS = /(worker|-thread)\.js$/;

registerHooks({
  resolve: (specifier, context, next) => next(MAKERS.test(specifier) ? standIn : specifier, context),
});

t.test('stored structures and peer messages keep their layouts in format 1', async (t) => {
  const files = globSync('../../../dist/{ipc,shards,storage}/**/*.js', { cwd: import.meta.dirname });
  for (const file of files.filter((name) => !THREADS.test(name))) await import(file);
  const released = readFileSync(new URL('../../fixtures/layouts-1.txt', import.meta.url), 'utf8');
  t.strictSame([...new Set(layouts)].sort(), released.trimEnd().split(/\r?\n/));
});
