#!/usr/bin/env node
// CommonJS, because loading an ES module can start libuv's file threads, after which their number is fixed.
// Each shard's journal needs one to itself, and the rest serve segment writes, cold reads and long replies.
process.env.UV_THREADPOOL_SIZE ??= String(Math.min(4 * require('node:os').availableParallelism() + 40, 1024));

import('../dist/bundle/main.js').then(({ main }) => main(require('../package.json').version));
