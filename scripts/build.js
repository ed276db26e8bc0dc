// Compiles the TypeScript source. Types are checked by `npm run typecheck`.
// dist/bundle is what users run. The rest of dist/ has a module for each source file, for the tests and the bench.
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const BUNDLE = 'dist/bundle';
const PAGE = join('src', 'console', 'page');

/** Each is loaded by its name, from beside the module that starts it. */
const THREADS = [
  'src/cli/main.ts',
  'src/embed/node-worker.ts',
  'shards/worker.ts',
  'shards/pool-worker.ts',
  'storage/objects/store-thread.ts',
];

/** Every start loads these, and finding their many files costs more than running them. Other packages stay outside. */
const INLINED = [
  'pino',
  'commander',
  'comlink',
  'dot-properties',
  'ms',
  'fastest-levenshtein',
  '@exodus/bytes',
  'lru-cache',
  'p-limit',
];

/** The bench starts programs by paths relative to its own modules. */
const benchStaysOutside = {
  name: 'bench',
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/bench\/command\.js$/ }, () => ({ path: '../bench/command.js', external: true })),
};

/** An `import` of one of Node's modules runs all its lazy getters: those of `node:http` load a whole HTTP client. */
const builtinsStayLazy = {
  name: 'builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: 'builtin' }));
    bundler.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const common = { platform: 'node', target: 'node26' };
const bundled = {
  ...common,
  bundle: true,
  external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
};

const sources = ['src', 'shards', 'storage', 'ipc', 'bench']
  .filter((folder) => existsSync(folder))
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => file.endsWith('.ts') && !file.endsWith('.d.ts') && !file.startsWith(PAGE));

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  build({ ...common, entryPoints: sources, outdir: 'dist', outbase: '.', format: 'esm' }),
  build({
    ...bundled,
    entryPoints: THREADS,
    outdir: BUNDLE,
    entryNames: '[name]',
    format: 'esm',
    splitting: true,
    plugins: [benchStaysOutside, builtinsStayLazy],
    // Inlined CommonJS packages require Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  }),
  // CommonJS, which both `import` and Jest's `require` can load.
  build({
    ...bundled,
    entryPoints: ['src/index.ts'],
    outfile: `${BUNDLE}/index.cjs`,
    format: 'cjs',
    define: { 'import.meta.url': 'moduleUrl' },
    banner: { js: "'use strict';\nconst moduleUrl = require('node:url').pathToFileURL(__filename);" },
  }),
  build({
    entryPoints: ['console.tsx', 'console.css', 'index.html', 'icon.svg'].map((file) => join(PAGE, file)),
    outdir: 'dist/console',
    bundle: true,
    minify: true,
    target: 'es2022',
    loader: { '.html': 'copy', '.svg': 'copy' },
    banner: { js: `/*! Includes Preact.\n${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/` },
  }),
]);
copyFileSync('src/embed/api.d.ts', `${BUNDLE}/index.d.cts`);
