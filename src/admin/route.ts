import type { Context } from 'hono';
import type { Broker } from '../kafka/broker.js';
import type { Statistics } from './statistics/gather.js';

/** An operation on a resource, in the words of Kafka's ACLs. */
export interface Permission {
  readonly operation: string;
  readonly resourceType: string;
  readonly name: string;
}

/** What one caller may do. */
export interface CallerAccess {
  readonly principal: string;
  allows(operation: string, resourceType: string, name: string): boolean;
}

export interface ServingNode {
  readonly broker: Broker;
  readonly statistics: Statistics;
}

/** What the routes may use of the node that they run in. */
export interface AdminServices {
  isReady(): boolean;
  /** Null unless the node is ready. */
  node(): ServingNode | null;
}

export interface RouteContext extends AdminServices {
  /** For routes that list resources, and must leave out those that the caller may not see. */
  readonly access: CallerAccess;
  /** Of a POST, and otherwise empty. */
  readonly body: string;
}

export interface Route {
  readonly method: 'GET' | 'POST';
  /** In hono's notation, such as `/api/topics/:topic`. */
  readonly path: string;
  /** Checked before `handle` runs. `open` needs no login, and `login` needs nothing more than one. */
  readonly needs: 'open' | 'login' | ((http: Context) => Permission);
  handle(http: Context, context: RouteContext): Response | Promise<Response>;
}
