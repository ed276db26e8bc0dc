import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { OperatorError } from '../../../ipc/errors.js';

/** No broker takes a record this long, and input without line breaks must not fill the memory. */
const MAX_LINE_CHARACTERS = 100 << 20;
const LINE_BREAK = /\r\n?|\n/;

type Decoder = InstanceType<typeof TextDecoder>;

function decoderFor(encoding: string): Decoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch (cause) {
    throw new OperatorError(`no encoding is named "${encoding}"; try utf-8, utf-16le or windows-1252`, { cause });
  }
}

/** Null if the bytes do not fit the encoding. */
function attempt(decoder: Decoder, bytes: Buffer, stream: boolean): string | null {
  try {
    return decoder.decode(bytes, { stream });
  } catch {
    return null;
  }
}

function textBeforeFault(decoder: Decoder, bytes: Buffer): string {
  let text = '';
  for (let at = 0; at < bytes.length; at++) {
    const piece = attempt(decoder, bytes.subarray(at, at + 1), true);
    if (piece === null) break;
    text += piece;
  }
  return text;
}

/** Text from bytes. A byte order mark wins over `encoding`. Bytes that fit neither are refused, never replaced. */
async function* textOf(input: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<string> {
  // A decoder that fails loses its place, so a scout tries each chunk first.
  let scout: Decoder | undefined;
  let decoder: Decoder | undefined;
  function* decode(chunk: Buffer, stream: boolean): Generator<string> {
    scout ??= decoderFor(getBOMEncoding(chunk) ?? encoding);
    decoder ??= decoderFor(scout.encoding);
    const fits = attempt(scout, chunk, stream) !== null;
    const text = fits ? decoder.decode(chunk, { stream }) : textBeforeFault(decoder, chunk);
    const nulAt = text.indexOf('\0');
    yield nulAt < 0 ? text : text.slice(0, nulAt);
    if (fits && nulAt < 0) return;
    const fault = fits ? 'has NUL bytes, which text has not' : `is not ${decoder.encoding} text`;
    throw new OperatorError(`the input ${fault}; name its encoding with --encoding, such as windows-1252 or utf-16le`);
  }
  for await (const chunk of input) yield* decode(chunk, true);
  yield* decode(Buffer.alloc(0), false);
}

/** The lines of `input`, as many at a time as have arrived. They may end in LF, CRLF or CR, and the last in nothing. */
export async function* linesOf(input: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<string[]> {
  let unfinished = '';
  let endedInReturn = false;
  for await (const piece of textOf(input, encoding)) {
    if (piece === '') continue;
    const text = endedInReturn && piece.startsWith('\n') ? piece.slice(1) : piece;
    endedInReturn = piece.endsWith('\r');
    const lines = text.split(text.includes('\r') ? LINE_BREAK : '\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    yield lines;
    if (unfinished.length > MAX_LINE_CHARACTERS) throw new OperatorError('it is longer than 100 MiB');
  }
  if (unfinished !== '') yield [unfinished];
}
