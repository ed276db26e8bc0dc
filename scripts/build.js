// Compiles the TypeScript source into dist/. Types are checked by `npm run typecheck`.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const sources = ['src', 'shards', 'storage', 'ipc', 'bench']
  .filter((folder) => existsSync(folder))
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => file.endsWith('.ts') && !file.endsWith('.d.ts'));

rmSync('dist', { recursive: true, force: true });
await build({ entryPoints: sources, outdir: 'dist', outbase: '.', platform: 'node', target: 'node20', format: 'esm' });
