import { type Command, Option } from 'commander';
import type { ConsumeFlags } from '../records/consume.js';
import type { ProduceFlags } from '../records/produce.js';
import { assignment, index, listOf, oneOf, position, separator, wholeNumber } from '../shared/arguments.js';
import { type Session, subcommand, withClient } from '../shared/client-command.js';

const FORMATS = `
Formats:
  lines    each line is a value, after its key if --key-separator is given
  jsonl    each line is a JSON value, which is checked and stored as it is
  records  each line is an object with "value", and perhaps "key", "headers" and "timestamp", as consume --json prints`;

/** Their code, with the compression libraries, is loaded only when they run. */
export function defineRecordCommands(topic: Command): void {
  const codecs = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
  const keyField = new Option('--key-field <name>', 'take the key from this field; implies --format jsonl');
  withClient(
    subcommand(
      topic,
      'produce <name> [file]',
      'Write one record for each line of a file or of standard input',
      'orders orders.jsonl --key-field id',
      'logs --key-separator : < pairs.txt',
    )
      .option('-f, --format <name>', 'lines (the default), jsonl or records', oneOf(['lines', 'jsonl', 'records']))
      .option('-K, --key-separator <text>', 'split each line into a key and a value here', separator)
      .addOption(keyField.conflicts('keySeparator'))
      .option('-H, --header <name=value>', 'add this header to each record; repeatable', assignment)
      .option('-p, --partition <index>', 'default: by key, as the Java client does', index)
      .option('-z, --compression <codec>', codecs.join(', '), oneOf(codecs), 'none')
      .option('--encoding <name>', 'of input without a byte order mark, such as windows-1252', 'utf-8')
      .addHelpText('after', FORMATS),
    async (session: Session<ProduceFlags>, name: string, file?: string) =>
      (await import('../records/produce.js')).produceLines(session, name, file),
  );
  withClient(
    subcommand(
      topic,
      'consume <name>',
      "Print a topic's records up to its present end, one to a line",
      'orders',
      'orders --from -10 --follow',
      'orders --json --from 2026-03-01T12:00Z | jq .value',
    )
      .option(
        '--from <position>',
        'earliest (the default), latest, an offset, -N for the last N offsets, or a time',
        position,
      )
      .option('-f, --follow', 'wait for new records')
      .option('-n, --limit <count>', 'stop after this many', wholeNumber(1, Number.MAX_SAFE_INTEGER))
      .option('-p, --partition <list>', 'default: all', listOf(index))
      .option('-K, --key-separator <text>', 'print the key and this before each value', separator)
      .option('--uncommitted', 'include open and aborted transactions'),
    async (session: Session<ConsumeFlags>, name: string) =>
      (await import('../records/consume.js')).consumeLines(session, name),
  );
}
