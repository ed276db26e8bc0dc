import { once } from 'node:events';
import type { StoredRecord } from '../../../ipc/records/read.js';
import type { Position } from '../../operations/positions.js';
import { readTopic } from '../../operations/reader.js';
import { recordToJson } from '../../operations/record-json.js';
import type { Session } from '../shared/client-command.js';
import { printable } from '../shared/output.js';

export interface ConsumeFlags {
  readonly from?: Position;
  readonly follow?: boolean;
  readonly limit?: number;
  readonly partition?: number[];
  readonly keySeparator?: string;
  readonly uncommitted?: boolean;
}

type Printer = (partition: number, records: readonly StoredRecord[]) => string | Buffer;

const LINE_FEED = 10;

const asJson: Printer = (partition, records) =>
  records.map((record) => `${printable(JSON.stringify(recordToJson(partition, record)))}\n`).join('');

/** On a terminal, a record must not be able to act as a command. */
function asText(separator: string | undefined): Printer {
  const show = (bytes: Buffer | null): string => printable(bytes?.toString() ?? '');
  return (_, records) =>
    records.map(({ key, value }) => `${separator === undefined ? '' : show(key) + separator}${show(value)}\n`).join('');
}

/** A pipe or a file gets the bytes as they are stored. */
function asBytes(separatorText: string | undefined): Printer {
  const separator = separatorText === undefined ? null : Buffer.from(separatorText);
  return (_, records) => {
    let size = 0;
    for (const { key, value } of records) {
      size += (separator === null ? 0 : (key?.length ?? 0) + separator.length) + (value?.length ?? 0) + 1;
    }
    const output = Buffer.allocUnsafe(size);
    let at = 0;
    const put = (bytes: Buffer | null): void => {
      if (bytes === null) return;
      output.set(bytes, at);
      at += bytes.length;
    };
    for (const { key, value } of records) {
      if (separator !== null) put(key);
      put(separator);
      put(value);
      output[at++] = LINE_FEED;
    }
    return output;
  };
}

export async function consumeLines({ client, flags }: Session<ConsumeFlags>, topic: string): Promise<null> {
  const { from = { kind: 'earliest' }, follow, partition, keySeparator, uncommitted } = flags;
  const print = flags.json ? asJson : process.stdout.isTTY ? asText(keySeparator) : asBytes(keySeparator);
  let wanted = flags.limit ?? Infinity;
  const pieces = readTopic(client, topic, { from, follow, partitions: partition, committedOnly: !uncommitted });
  for await (const { partition, records } of pieces) {
    if (records.length === 0) continue;
    const shown = records.length > wanted ? records.slice(0, wanted) : records;
    if (!process.stdout.write(print(partition, shown))) await once(process.stdout, 'drain');
    wanted -= shown.length;
    if (wanted === 0) break;
  }
  return null;
}
