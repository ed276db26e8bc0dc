// Rewrites the tables in docs/ that are generated from the built code. With --check, only reports stale ones.
import { readFileSync, writeFileSync } from 'node:fs';
import { BROKER_SETTINGS, TOPIC_DEFAULTS } from '#ipc/settings/broker.js';
import { TOPIC_SETTINGS } from '#ipc/settings/topic.js';
import { METRICS } from '#src/admin/statistics/metrics.js';
import { FLAGS, optionOf } from '#src/config/flags.js';
import { Router } from '#src/gateway/router.js';
import { features, handlers } from '#src/kafka/index.js';

const PAGES = ['configuration.md', 'compatibility.md', 'metrics.md'];

const code = (text) => (text === '' ? '' : `\`${text}\``);
const cell = (text) =>
  String(text)
    .replaceAll('|', '\\|')
    .replace(/(?<=^|\s)(--[a-z-]+|__\w+|MILLRACE_\w+)/g, '`$1`');
const table = (heads, rows) =>
  [heads, heads.map(() => '---'), ...rows.map((row) => row.map(cell))]
    .map((row) => `| ${row.join(' | ')} |`)
    .join('\n');

const TABLES = {
  flags: () =>
    table(
      ['Flag', 'Default', 'Meaning'],
      Object.entries(FLAGS).map(([name, { placeholder, fallback = '', description }]) => [
        code(`${optionOf(name)} ${placeholder?.toUpperCase() ?? ''}`.trim()),
        fallback,
        description,
      ]),
    ),
  'broker settings': () =>
    table(
      ['Setting', 'Default', 'Meaning'],
      Object.entries(BROKER_SETTINGS)
        .filter(([name]) => !(name in TOPIC_DEFAULTS))
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([name, { fallback, description }]) => [code(name), code(fallback), description]),
    ),
  'topic settings': () =>
    table(
      ['Setting', 'Default', 'Broker setting for all topics', 'Meaning'],
      Object.entries(TOPIC_SETTINGS).map(([name, { fallback, synonyms, description }]) => [
        code(name),
        code(fallback),
        synonyms.map(code).join(', '),
        description,
      ]),
    ),
  metrics: () =>
    table(
      ['Metric', 'Type', 'Labels', 'Meaning'],
      METRICS.map(({ name, type, labels, help }) => [code(name), type, labels.map(code).join(', '), help]),
    ),
  apis: () =>
    table(
      ['Key', 'API', 'Versions'],
      new Router(handlers, features).handlers
        .map(({ api }) => [api.key, api.name, [...new Set(api.versions)].join(' to ')])
        .sort(([a], [b]) => a - b),
    ),
};

for (const page of PAGES) {
  const path = new URL(`../docs/${page}`, import.meta.url);
  const old = readFileSync(path, 'utf8');
  const fresh = old.replace(
    /(<!-- generated: (.+) -->\n)[\s\S]*?(<!-- end -->)/g,
    (_, begin, name, end) => `${begin}${TABLES[name]()}\n${end}`,
  );
  if (fresh === old) continue;
  if (process.argv.includes('--check')) {
    console.error(`docs/${page} is out of date. Run: npm run docs`);
    process.exitCode = 1;
  } else writeFileSync(path, fresh);
}
