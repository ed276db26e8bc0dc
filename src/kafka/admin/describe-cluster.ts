import { DescribeCluster } from '../../../ipc/kafka/apis/describe-cluster.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { handler } from '../handler.js';
import { clusterOperations, controllerIdOf, sortedNodes } from './topology.js';

const EndpointType = { brokers: 1, controllers: 2 } as const;

export const describeCluster = handler(DescribeCluster, (request, { view, access }) => {
  const { endpointType, includeFencedBrokers } = request;
  if (endpointType !== EndpointType.brokers) {
    const errorCode =
      endpointType === EndpointType.controllers ? ErrorCode.mismatchedEndpointType : ErrorCode.unsupportedEndpointType;
    return { errorCode, errorMessage: 'Every node is a broker, and takes admin requests at this endpoint.' };
  }
  return {
    clusterId: view.clusterId,
    controllerId: controllerIdOf(view),
    brokers: sortedNodes(view)
      .map(({ id, host, port, rack }) => ({ brokerId: id, host, port, rack, isFenced: !view.isAlive(id) }))
      .filter(({ isFenced }) => includeFencedBrokers || !isFenced),
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? clusterOperations(access) : undefined,
  };
});
