import { Acls } from '../../ipc/cluster/security-tables.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { type Access, OPERATIONS, type Operation, RESOURCE_TYPES, type ResourceType, unrestricted } from './access.js';
import { AclIndex, type Asker, Ruling } from './acl-index.js';

/** Kafka's rules: a deny wins, then an allow, and anything else is refused. A change binds open connections at once. */
export class Authorizer {
  private readonly indexes = new Map<ResourceType, AclIndex>();
  private readonly isOpenByDefault: boolean;
  /** Rises whenever the ACLs change. */
  private revision = 0;

  constructor(
    private readonly view: ClusterView,
    private readonly superusers: ReadonlySet<string>,
  ) {
    this.isOpenByDefault = view.settings['allow.everyone.if.no.acl.found'];
    view.onChange(({ tables }) => {
      if (!tables.has(Acls.name)) return;
      this.indexes.clear();
      this.revision++;
    });
  }

  accessFor(principal: string, host: string): Access {
    if (this.superusers.has(principal)) return unrestricted(principal);
    const asker = { principal, host };
    // A search may visit every ACL, so a client that keeps asking gets the last answer until they change.
    let searched: { index: WeakRef<AclIndex>; operation: Operation; found: boolean } | undefined;
    // A producer asks the same question with every request.
    let last = { revision: -1, operation: '', resourceType: '', name: '', allowed: false };
    return {
      principal,
      allows: (operation, resourceType, name) => {
        const { revision } = this;
        const isRepeat = last.name === name && last.operation === operation && last.resourceType === resourceType;
        if (!isRepeat || last.revision !== revision) {
          last = {
            revision,
            operation,
            resourceType,
            name,
            allowed: this.allows(asker, operation, resourceType, name),
          };
        }
        return last.allowed;
      },
      allowsAny: (operation, resourceType) => {
        const index = this.index(resourceType);
        if (searched?.index.deref() !== index || searched.operation !== operation) {
          searched = { index: new WeakRef(index), operation, found: this.search(asker, operation, resourceType) };
        }
        return searched.found;
      },
    };
  }

  private allows(asker: Asker, operation: Operation, resourceType: ResourceType, name: string): boolean {
    const ruling = this.index(resourceType).rule(asker, OPERATIONS[operation], name);
    return ruling === Ruling.allowed || (ruling === Ruling.noAcl && this.isOpenByDefault);
  }

  private search(asker: Asker, operation: Operation, resourceType: ResourceType): boolean {
    for (const name of this.index(resourceType).representativeNames()) {
      if (this.allows(asker, operation, resourceType, name)) return true;
    }
    return false;
  }

  private index(resourceType: ResourceType): AclIndex {
    return this.indexes.get(resourceType) ?? this.build(resourceType);
  }

  private build(resourceType: ResourceType): AclIndex {
    const acls = [...this.view.rows(Acls)].map(([, acl]) => acl);
    const index = new AclIndex(acls.filter((acl) => acl.resourceType === RESOURCE_TYPES[resourceType]));
    this.indexes.set(resourceType, index);
    return index;
  }
}
