import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { OperatorError } from '../../../ipc/errors.js';
import type { NewRecord } from '../../../ipc/records/build.js';
import { isObject, recordFromJson, wellFormed } from '../../operations/record-json.js';
import { TopicWriter, type WriterOptions } from '../../operations/writer.js';
import type { Assignments } from '../shared/arguments.js';
import type { Session } from '../shared/client-command.js';
import { done, plural, type Report } from '../shared/output.js';
import { linesOf } from './lines.js';

export interface ProduceFlags extends WriterOptions {
  readonly format?: 'lines' | 'jsonl' | 'records';
  readonly keySeparator?: string;
  readonly keyField?: string;
  readonly header?: Assignments;
  readonly encoding: string;
}

/** Null for a line that holds no record. */
type LineParser = (line: string) => NewRecord | null;

/** A piece is what one read brings, 64 KiB at most. These many make a full batch. */
const MAX_WAITING_PIECES = 13;

const REWRITING = `jq -c . puts each value on a line, and jq -c '.[]' each item of an array`;

function splitAt(separator: string): LineParser {
  return (line) => {
    if (line.trim() === '') return null;
    const at = line.indexOf(separator);
    if (at < 0) throw new OperatorError(`it has no ${JSON.stringify(separator)} between a key and a value`);
    return { key: line.slice(0, at), value: line.slice(at + separator.length) };
  };
}

function fromJson(toRecord: (json: unknown, text: string) => NewRecord): LineParser {
  return (line) => {
    const text = line.trim();
    if (text === '') return null;
    let json: unknown;
    try {
      json = JSON.parse(text);
    } catch (cause) {
      throw new OperatorError(`it is not one JSON value (${(cause as Error).message}); ${REWRITING}`);
    }
    return toRecord(json, text);
  };
}

function keyOf(json: unknown, field: string): string {
  const key = isObject(json) ? json[field] : undefined;
  // Any other number may have lost digits in parsing, and two keys would then become one.
  if (typeof key === 'string' || Number.isSafeInteger(key)) return wellFormed(String(key), field);
  throw new OperatorError(`its field "${field}" must be a string, or a whole number below 2^53`);
}

function parserFor({ keyField, keySeparator, format = keyField ? 'jsonl' : 'lines' }: ProduceFlags): LineParser {
  if (keySeparator !== undefined && format !== 'lines') throw new OperatorError('--key-separator needs --format lines');
  if (keyField !== undefined && format !== 'jsonl') throw new OperatorError('--key-field needs --format jsonl');
  if (format === 'records') return fromJson(recordFromJson);
  if (format === 'jsonl') return fromJson((json, value) => ({ key: keyField ? keyOf(json, keyField) : null, value }));
  return keySeparator === undefined ? (value) => ({ value }) : splitAt(keySeparator);
}

async function openInput(file: string | undefined): Promise<Readable> {
  if (file === undefined || file === '-') return process.stdin;
  const handle = await open(file).catch((cause: Error) => {
    throw new OperatorError(`cannot read ${file}: ${cause.message}`, { cause });
  });
  if (!(await handle.stat()).isDirectory()) return handle.createReadStream();
  await handle.close();
  throw new OperatorError(`${file} is a folder; name a file`);
}

/** The records of `input`, in pieces. All that come before a bad line are given before it is thrown. */
async function* recordsOf(input: Readable, parse: LineParser, flags: ProduceFlags): AsyncGenerator<NewRecord[]> {
  const headers = flags.header?.map(([key, value]) => ({ key, value }));
  let lineNumber = 1;
  let records: NewRecord[] = [];
  try {
    for await (const lines of linesOf(input, flags.encoding)) {
      for (const line of lines) {
        // Each of several files that were joined with `cat` may bring a byte order mark.
        const text = line.startsWith('\uFEFF') ? line.slice(1) : line;
        const record = text === '' ? null : parse(text);
        lineNumber++;
        if (record === null) continue;
        records.push(headers ? { ...record, headers: [...(record.headers ?? []), ...headers] } : record);
      }
      yield records;
      records = [];
    }
  } catch (error) {
    yield records;
    throw error instanceof OperatorError ? new OperatorError(`line ${lineNumber}: ${error.message}`) : error;
  }
}

/**
 * Writes at once what arrives while the writer is idle, and together what arrives while it is busy. Records that came
 * before a failure of the input are still written. `onFailure` must end a wait for more input.
 */
async function pump(
  pieces: AsyncIterable<NewRecord[]>,
  writer: TopicWriter,
  onWritten: () => void,
  onFailure: (error: Error) => void,
): Promise<void> {
  let waiting: NewRecord[][] = [];
  let current = Promise.resolve();
  let next = current;
  try {
    for await (const piece of pieces) {
      if (waiting.push(piece) === 1) {
        current = next;
        next = current.then(async () => {
          const records = ([] as NewRecord[]).concat(...waiting);
          waiting = [];
          await writer.write(records);
          onWritten();
        });
        next.catch(onFailure);
      }
      if (waiting.length >= MAX_WAITING_PIECES) await current;
    }
  } finally {
    await next;
  }
}

export async function produceLines(session: Session<ProduceFlags>, topic: string, file?: string): Promise<Report> {
  const { client, flags, progress } = session;
  const parse = parserFor(flags);
  const input = await openInput(file);
  const writer = await TopicWriter.open(client, topic, flags);
  const isTyped = input === process.stdin && process.stdin.isTTY;
  if (isTyped) process.stderr.write('Type one record on each line, and end with Ctrl-D.\n');

  const onWritten = (): void => {
    if (!isTyped) progress.show(() => `Produced ${plural(writer.written, 'record')}`);
  };
  try {
    await pump(recordsOf(input, parse, flags), writer, onWritten, (error) => input.destroy(error));
  } catch (error) {
    if (!(error instanceof OperatorError || (error instanceof Error && 'syscall' in error))) throw error;
    throw new OperatorError(`${error.message} (stopped with ${plural(writer.written, 'record')} acknowledged)`);
  }
  return done({ topic, records: writer.written }, `Produced ${plural(writer.written, 'record')} to ${topic}.`);
}
