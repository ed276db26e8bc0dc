import { readFileSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { Client, type ClientOptions } from '../../../ipc/client/client.js';
import { ConnectionError } from '../../../ipc/client/errors.js';
import type { Credentials } from '../../../ipc/client/sasl.js';
import { OperatorError } from '../../../ipc/errors.js';
import { readTextFile } from '../../config/text-file.js';
import { oneOf, wholeNumber } from './arguments.js';
import { Progress, printable, type Report } from './output.js';

export interface ClientFlags {
  readonly bootstrap: string;
  readonly user?: string;
  readonly passwordFile?: string;
  readonly mechanism: Credentials['mechanism'];
  readonly tls?: boolean;
  readonly tlsCa?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly timeout: number;
  readonly json?: boolean;
}

export interface Session<Flags> {
  readonly client: Client;
  readonly flags: Flags & ClientFlags;
  readonly progress: Progress;
}

function readText(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (cause) {
    throw new OperatorError(`cannot read ${path}: ${(cause as Error).message}`, { cause });
  }
}

/** Editors and `echo` end a file with a line break, which is no part of the password. */
export function readPassword(flag: string, path: string): string {
  return readTextFile(flag, path).replace(/\r?\n$/, '');
}

async function authenticationOf({
  user,
  passwordFile,
  mechanism,
}: ClientFlags): Promise<ClientOptions['authenticate']> {
  if (user === undefined) return undefined;
  const password =
    passwordFile === undefined ? process.env.MILLRACE_PASSWORD : readPassword('--password-file', passwordFile);
  if (!password) throw new OperatorError('--user needs a password; set MILLRACE_PASSWORD or give --password-file');
  return (await import('../../../ipc/client/sasl.js')).loginAs({ mechanism, user, password });
}

async function tlsOf({ tls, tlsCa, tlsCert, tlsKey }: ClientFlags): Promise<ClientOptions['tls']> {
  const files = [tlsCa, tlsCert, tlsKey];
  if (!tls && files.every((path) => path === undefined)) return undefined;
  const [ca, cert, key] = files.map((path) => (path === undefined ? undefined : readText(path)));
  try {
    process.getBuiltinModule('node:tls').createSecureContext({ cert, key });
  } catch (cause) {
    const advice = '--tls-cert and --tls-key must be a certificate and its unencrypted key, as PEM';
    throw new OperatorError(`${advice} (${(cause as Error).message})`, { cause });
  }
  return { ca, cert, key };
}

async function connect(flags: ClientFlags): Promise<Client> {
  const { bootstrap, timeout } = flags;
  const tls = await tlsOf(flags);
  if (flags.mechanism === 'PLAIN' && tls === undefined) {
    throw new OperatorError('PLAIN would send the password as it is; add --tls, or use SCRAM');
  }
  const [retryMs, authenticate] = [timeout * 1000, await authenticationOf(flags)];
  const client = new Client({
    bootstrap,
    clientId: 'millrace-cli',
    retryMs,
    requestTimeoutMs: retryMs,
    tls,
    authenticate,
  });
  try {
    // Without retries, so that a wrong address is named at once.
    await client.metadata([]);
    return client;
  } catch (error) {
    if (!(error instanceof ConnectionError)) throw error;
    const advice = 'check that the broker runs, and whether it needs other --bootstrap, --tls or --user flags';
    throw new OperatorError(`no answer from ${error.message}; ${advice}`);
  }
}

function addClientOptions(command: Command): void {
  const mechanisms = ['SCRAM-SHA-256', 'SCRAM-SHA-512', 'PLAIN'];
  const bootstrap = new Option('-b, --bootstrap <address>', 'any broker, or several with commas');
  command
    .option('--json', 'print JSON')
    .optionsGroup('Connection:')
    .addOption(bootstrap.env('MILLRACE_BOOTSTRAP').default('127.0.0.1:9092'))
    .addOption(new Option('--user <name>', 'log in, with the password in MILLRACE_PASSWORD').env('MILLRACE_USER'))
    .option('--password-file <file>', 'read the password from here')
    .option('--mechanism <name>', mechanisms.join(', '), oneOf(mechanisms), 'SCRAM-SHA-256')
    .option('--tls', 'use TLS; the three flags below imply it')
    .addOption(new Option('--tls-ca <file>', 'trust this authority').env('MILLRACE_CLIENT_TLS_CA'))
    .addOption(new Option('--tls-cert <file>', 'present this certificate').env('MILLRACE_CLIENT_TLS_CERT'))
    .addOption(new Option('--tls-key <file>', "that certificate's key").env('MILLRACE_CLIENT_TLS_KEY'))
    .option('--timeout <seconds>', 'give up on a cluster that does not answer', wholeNumber(1, 86_400), 30);
}

/** Starts a subcommand of `parent`, such as `create <name>`. Each example is the arguments after its name. */
export function subcommand(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  const command = parent.command(usage).description(description);
  const lines = examples.map((example) => `  millrace ${parent.name()} ${command.name()} ${example}`.trimEnd());
  return command.addHelpText('after', `\nExamples:\n${lines.join('\n')}`);
}

/** Finishes a subcommand that talks to a cluster. `action` returns null if it has printed for itself. */
export function withClient<Flags, Arguments extends unknown[]>(
  command: Command,
  action: (session: Session<Flags>, ...operands: Arguments) => Promise<Report | null>,
): void {
  addClientOptions(command);
  command.action(async () => {
    const flags = command.opts<Flags & ClientFlags>();
    const [client, progress] = [await connect(flags), new Progress()];
    let report: Report | null;
    try {
      report = await action({ client, flags, progress }, ...(command.processedArgs as Arguments));
    } finally {
      progress.clear();
      await client.close();
    }
    if (report === null) return;
    process.stdout.write(`${flags.json ? printable(JSON.stringify(report.json)) : report.text}\n`);
    if (report.failed) process.exitCode = 1;
  });
}
