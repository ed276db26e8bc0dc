import type { Command } from 'commander';
import { OperatorError } from '../../../ipc/errors.js';
import { deleteUser, listUsers, setPassword } from '../../operations/security.js';
import { readPassword, type Session, subcommand, withClient } from '../shared/client-command.js';
import { done, listing, type Report } from '../shared/output.js';

type PasswordSession = Session<{ newPasswordFile?: string }>;

/** Never from an argument, which the process list and the shell's history would show. */
function newPassword(file: string | undefined): string {
  const password = file === undefined ? process.env.MILLRACE_NEW_PASSWORD : readPassword('--new-password-file', file);
  if (!password) throw new OperatorError('the user needs a password; set MILLRACE_NEW_PASSWORD or --new-password-file');
  return password;
}

async function exists({ client }: PasswordSession, name: string): Promise<boolean> {
  return (await listUsers(client)).some((user) => user.name === name);
}

async function create(session: PasswordSession, name: string): Promise<Report> {
  const password = newPassword(session.flags.newPasswordFile);
  if (await exists(session, name)) throw new OperatorError(`user "${name}" exists; "user password" changes it`);
  await setPassword(session.client, name, password);
  return done({ created: name }, `Created user ${name}, who needs ACLs to do anything.`);
}

async function changePassword(session: PasswordSession, name: string): Promise<Report> {
  const password = newPassword(session.flags.newPasswordFile);
  if (!(await exists(session, name))) throw new OperatorError(`there is no user "${name}"; "user create" adds one`);
  await setPassword(session.client, name, password);
  return done({ changed: name }, `Changed the password of ${name}.`);
}

async function list({ client }: Session<object>): Promise<Report> {
  return listing(await listUsers(client), 'name', 'mechanisms');
}

async function remove({ client }: Session<object>, name: string): Promise<Report> {
  await deleteUser(client, name);
  return done({ deleted: name }, `Deleted user ${name}. Any ACLs that name the user remain.`);
}

export function define(user: Command): void {
  const source = ['--new-password-file <file>', 'default: the variable MILLRACE_NEW_PASSWORD'] as const;
  const example = 'alice --new-password-file alice.txt --user admin';
  withClient(subcommand(user, 'create <name>', 'Add a user', example).option(...source), create);
  withClient(
    subcommand(user, 'password <name>', "Change a user's password", example).option(...source),
    changePassword,
  );
  withClient(subcommand(user, 'list', 'List users', '--user admin'), list);
  withClient(subcommand(user, 'delete <name>', 'Delete a user', 'alice --user admin'), remove);
}
