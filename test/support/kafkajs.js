/**
 * Addresses for kafkajs to start from, under a name that no node advertises. If its first connection is also its one to
 * a node, and that node goes during a metadata refresh, kafkajs 2.2.4 gives another connection the lost node's id. From
 * then on `send` resolves to an empty list, having sent nothing.
 */
export function seedsOf(bootstrap) {
  return bootstrap.replaceAll('127.0.0.1', 'localhost').split(',');
}
