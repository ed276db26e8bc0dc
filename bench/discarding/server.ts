/**
 * An S3 server that costs as little as one can: it reads uploads of records into one buffer and forgets them. It keeps
 * the small objects by which a cluster runs, and checks nothing. Node's HTTP server would copy every byte once more.
 */
import { STATUS_CODES } from 'node:http';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { readInPlace } from '../../ipc/socket.js';
import { LOOPBACK } from '../../src/node/ports.js';

const END_OF_HEAD = '\r\n\r\n';
const space = Buffer.allocUnsafeSlow(256 * 1024);
/** By path, in Latin-1. */
const objects = new Map<string, string>();

interface Request {
  readonly method: string;
  readonly url: URL;
  body: string;
  missingBytes: number;
}

function parse(head: string): Request {
  const [method = '', target = ''] = head.split(' ', 2);
  const missingBytes = Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0);
  return { method, url: new URL(target, 'http://store'), body: '', missingBytes };
}

function listing({ pathname: bucket, searchParams }: URL): string {
  const prefix = searchParams.get('prefix') ?? '';
  const entries = new Set<string>();
  for (const path of [...objects.keys()].filter((each) => each.startsWith(bucket + prefix)).sort()) {
    const key = path.slice(bucket.length);
    const folder = key.slice(0, key.indexOf('/', prefix.length) + 1);
    entries.add(
      folder === ''
        ? `<Contents><Key>${key}</Key><Size>${objects.get(path)?.length}</Size></Contents>`
        : `<CommonPrefixes><Prefix>${folder}</Prefix></CommonPrefixes>`,
    );
  }
  return `<ListBucketResult>${[...entries].join('')}</ListBucketResult>`;
}

function isKept({ url }: Request): boolean {
  return !url.pathname.endsWith('.records');
}

function answer(request: Request): [status: number, body: string] {
  const { method, url } = request;
  if (method === 'PUT' && isKept(request)) objects.set(url.pathname, request.body);
  if (method === 'DELETE') objects.delete(url.pathname);
  if (method !== 'GET') return [200, ''];
  const body = url.searchParams.has('list-type') ? listing(url) : objects.get(url.pathname);
  return body === undefined ? [404, '<Error><Code>NoSuchKey</Code></Error>'] : [200, body];
}

/** A client sends its next request only once it has the answer to the last. */
function serve(accepted: Socket): void {
  let head = '';
  let request: Request | null = null;
  const receive = (source: Buffer, length: number): void => {
    let at = 0;
    while (request === null) {
      if (at === length) return;
      const lineEnd = source.subarray(0, length).indexOf('\n', at) + 1 || length;
      head += source.toString('latin1', at, lineEnd);
      at = lineEnd;
      if (head.endsWith(END_OF_HEAD)) [request, head] = [parse(head), ''];
    }
    if (isKept(request)) request.body += source.toString('latin1', at, length);
    request.missingBytes -= length - at;
    if (request.missingBytes > 0) return;
    const [status, body] = answer(request);
    request = null;
    const statusLine = `HTTP/1.1 ${status} ${STATUS_CODES[status]}`;
    socket.write(`${statusLine}\r\nContent-Length: ${body.length}${END_OF_HEAD}${body}`, 'latin1');
  };
  const socket = readInPlace(accepted, { space: () => space, receive });
  for (const event of ['end', 'error']) socket.on(event, () => socket.destroy());
  socket.resume();
}

const server = createServer({ noDelay: true, pauseOnConnect: true }, serve);
server.listen(0, LOOPBACK, () => process.send?.((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit());
