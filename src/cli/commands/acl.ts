import { type Command, Option } from 'commander';
import { OperatorError } from '../../../ipc/errors.js';
import {
  ACL_OPERATIONS,
  type Acl,
  type AclFilter,
  createAcls,
  deleteAcls,
  listAcls,
} from '../../operations/security.js';
import { CLUSTER } from '../../security/access.js';
import { WILDCARD } from '../../security/acl-codes.js';
import { listOf, oneOf } from '../shared/arguments.js';
import { type Session, subcommand, withClient } from '../shared/client-command.js';
import { listing, type Report } from '../shared/output.js';

interface AclFlags {
  readonly principal?: string;
  readonly operation?: Acl['operation'][];
  readonly topic?: string[];
  readonly group?: string[];
  readonly transactionalId?: string[];
  readonly cluster?: boolean;
  readonly prefix?: boolean;
  readonly host?: string;
  readonly allow?: boolean;
  readonly deny?: boolean;
  readonly all?: boolean;
}

type Resource = Pick<Acl, 'resourceType' | 'resourceName'>;

function resourcesOf(flags: AclFlags): Resource[] {
  const named = (['topic', 'group', 'transactionalId'] as const).flatMap((resourceType) =>
    (flags[resourceType] ?? []).map((resourceName) => ({ resourceType, resourceName })),
  );
  return flags.cluster ? [...named, { resourceType: 'cluster', resourceName: CLUSTER }] : named;
}

/** The cluster has one name, and the wildcard is a literal one. */
function patternOf({ resourceType, resourceName }: Partial<Resource>, { prefix }: AclFlags): Acl['pattern'] {
  return prefix && resourceType !== 'cluster' && resourceName !== WILDCARD ? 'prefixed' : 'literal';
}

function principalOf(name: string): string {
  return name.startsWith('User:') ? name : `User:${name}`;
}

function filtersOf(flags: AclFlags): AclFilter[] {
  const { principal, host, operation: operations = [undefined] } = flags;
  const resources = resourcesOf(flags);
  const permission = flags.deny ? 'deny' : flags.allow ? 'allow' : undefined;
  const exact = (resource: Partial<Resource>): AclFilter => ({
    ...resource,
    pattern: flags.prefix || resource.resourceName !== undefined ? patternOf(resource, flags) : undefined,
  });
  return (resources.length > 0 ? resources : [{}]).flatMap((resource) =>
    operations.map((operation) => ({ ...exact(resource), principal, host, permission, operation })),
  );
}

function report(acls: readonly Acl[]): Report {
  return listing(acls, 'principal', 'permission', 'operation', 'resourceType', 'resourceName', 'pattern', 'host');
}

async function create({ client, flags }: Session<AclFlags>): Promise<Report> {
  const { principal, operation: operations, host = WILDCARD } = flags;
  const resources = resourcesOf(flags);
  if (principal === undefined || operations === undefined || resources.length === 0) {
    throw new OperatorError('give --principal, --operation, and --topic, --group, --transactional-id or --cluster');
  }
  const permission = flags.deny ? 'deny' : 'allow';
  const acls = resources.flatMap((resource) => {
    const pattern = patternOf(resource, flags);
    return operations.map((operation): Acl => ({ principal, permission, operation, ...resource, pattern, host }));
  });
  await createAcls(client, acls);
  return report(acls);
}

async function list({ client, flags }: Session<AclFlags>): Promise<Report> {
  return report(await listAcls(client, filtersOf(flags)));
}

async function remove({ client, flags }: Session<AclFlags>): Promise<Report> {
  if (flags.principal === undefined && resourcesOf(flags).length === 0 && !flags.all) {
    throw new OperatorError('name a principal or a resource, or give --all to delete across all of them');
  }
  const deleted = await deleteAcls(client, filtersOf(flags));
  if (deleted.length === 0) throw new OperatorError('no ACL matches; "acl list" takes the same flags');
  return report(deleted);
}

function withAclFlags(command: Command): Command {
  const operations = Object.keys(ACL_OPERATIONS);
  const repeated = (name: string, earlier: string[] = []): string[] => [...earlier, name];
  return command
    .option('--principal <user>', 'such as alice, or * for everyone', principalOf)
    .option('--operation <list>', operations.join(', '), listOf(oneOf(operations)))
    .option('--topic <list>', '* for all; repeatable', listOf(String))
    .option('--group <name>', '* for all; repeatable', repeated)
    .option('--transactional-id <name>', '* for all; repeatable', repeated)
    .option('--cluster', 'the cluster itself')
    .option('--prefix', 'the names are prefixes')
    .option('--host <address>', "the client's IP address")
    .option('--allow', 'ACLs that allow, which is what create makes unless told otherwise')
    .addOption(new Option('--deny', 'ACLs that deny, which win').conflicts('allow'));
}

export function define(acl: Command): void {
  const examples = [
    '--principal alice --operation read --topic orders --group billing',
    '--principal bob --operation write --topic logs- --prefix',
  ];
  withClient(withAclFlags(subcommand(acl, 'create', 'Add ACLs, for each resource and operation', ...examples)), create);
  withClient(withAclFlags(subcommand(acl, 'list', 'List the ACLs that match', '', '--principal alice')), list);
  const deletion = subcommand(acl, 'delete', 'Delete the ACLs that match', '--principal alice --topic orders');
  withClient(withAclFlags(deletion).option('--all', 'needed if no principal or resource is named'), remove);
}
