/** Kafka's codes for the parts of an ACL that `access.ts` does not name. */

/** In a filter, for any of the four kinds of code. */
export const ANY = 1;
export const ALL_OPERATIONS = 2;
export const PatternType = { match: 2, literal: 3, prefixed: 4 } as const;
export const Permission = { deny: 2, allow: 3 } as const;

/** As a literal resource name or a host. */
export const WILDCARD = '*';
export const ANY_USER = 'User:*';

/** Kafka defines resources and operations that no API here needs. ACLs on them are stored all the same. */
export const LAST_RESOURCE_TYPE = 7;
export const LAST_OPERATION = 15;
