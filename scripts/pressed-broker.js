// The command line with a journal that always counts as pressed, so that every large batch is written once.
// Run it as `node --import FILE FILE start`: shard threads load only the first.
import { isMainThread } from 'node:worker_threads';
import { Pressure } from '#storage/journal/pressure.js';

Pressure.prototype.isHigh = () => true;
if (isMainThread) import('#src/cli/main.js').then(({ main }) => main('fixture'));
