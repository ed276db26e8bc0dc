import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { OperatorError } from '../../../ipc/errors.js';

/** No broker takes a record this long, and input without line breaks must not fill the memory. */
const MAX_LINE_CHARACTERS = 100 << 20;
const LINE_BREAK = /\r\n?|\n/;

type Decoder = InstanceType<typeof TextDecoder>;

/** The strict one finds bad bytes, and the lenient one gives the text before them. */
function decodersFor(encoding: string): [strict: Decoder, lenient: Decoder] {
  try {
    return [new TextDecoder(encoding, { fatal: true }), new TextDecoder(encoding)];
  } catch (cause) {
    throw new OperatorError(`no encoding is named "${encoding}"; try utf-8, utf-16le or windows-1252`, { cause });
  }
}

/** Text from bytes. A byte order mark wins over `encoding`. Bytes that fit neither are refused, never replaced. */
async function* textOf(input: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<string> {
  let decoders: [Decoder, Decoder] | undefined;
  function* decode(chunk: Buffer, stream: boolean): Generator<string> {
    decoders ??= decodersFor(getBOMEncoding(chunk) ?? encoding);
    const [strict, lenient] = decoders;
    const text = lenient.decode(chunk, { stream });
    let fault = text.includes('\0') ? 'has NUL bytes, which text has not' : null;
    try {
      strict.decode(chunk, { stream });
    } catch {
      fault = `is not ${strict.encoding} text`;
    }
    yield fault === null ? text : text.slice(0, text.search(/[\0\uFFFD]/));
    if (fault !== null)
      throw new OperatorError(
        `the input ${fault}; name its encoding with --encoding, such as windows-1252 or utf-16le`,
      );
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
