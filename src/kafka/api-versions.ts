import { struct } from '../../ipc/codec/schema.js';
import { api, type ResponseOf } from '../../ipc/kafka/api.js';
import { ApiVersions } from '../../ipc/kafka/apis/api-versions.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { Broker } from './broker.js';
import { directHandler, type ErasedApi, type Feature, type Handler } from './handler.js';

const FIRST_WITH_SOFTWARE = 3;
/** Earlier clients fail on a feature whose lowest level is 0. */
const FIRST_WITH_LEVEL_ZERO = 4;
const SOFTWARE = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/i;

type Response = ResponseOf<typeof ApiVersions>;

/** Of an unknown version only the first header fields can be read. The reply has the layout that every client knows. */
const emptyRequest = api({ ...ApiVersions, flexibleSince: Infinity, request: struct({}) });
const UnknownVersion: typeof emptyRequest = {
  ...emptyRequest,
  requestCodec: () => emptyRequest.requestCodec(0),
  responseCodec: () => emptyRequest.responseCodec(0),
};

function rangeOf({ key, versions }: ErasedApi): { apiKey: number; minVersion: number; maxVersion: number } {
  return { apiKey: key, minVersion: versions[0], maxVersion: versions[1] };
}

function describeFeatures(features: readonly Feature[], version: number, broker: Broker): Response {
  const finalizedFeatures = features
    .map(({ name, level }) => ({ name, minVersionLevel: level(broker), maxVersionLevel: level(broker) }))
    .filter(({ maxVersionLevel }) => maxVersionLevel > 0);
  return {
    supportedFeatures: features
      .filter(({ supported }) => supported[0] > 0 || version >= FIRST_WITH_LEVEL_ZERO)
      .map(({ name, supported }) => ({ name, minVersion: supported[0], maxVersion: supported[1] })),
    // Clients keep the levels with the highest epoch, and levels rise only with the cluster's format.
    finalizedFeaturesEpoch: broker.view.formatVersion,
    finalizedFeatures,
  };
}

export function apiVersionsHandlers(
  served: readonly Handler[],
  features: readonly Feature[],
): { supported: Handler; tooNew: Handler } {
  const apiKeys = [ApiVersions, ...served.map(({ api }) => api)].map(rangeOf).sort((a, b) => a.apiKey - b.apiKey);
  return {
    supported: directHandler(ApiVersions, ({ clientSoftwareName, clientSoftwareVersion }, context) => {
      const { version } = context;
      const isValid =
        version < FIRST_WITH_SOFTWARE || (SOFTWARE.test(clientSoftwareName) && SOFTWARE.test(clientSoftwareVersion));
      context.reply(
        isValid
          ? { apiKeys, ...describeFeatures(features, version, context.broker) }
          : { errorCode: ErrorCode.invalidRequest },
      );
    }),
    tooNew: directHandler(UnknownVersion, (_request, context) =>
      context.reply({ errorCode: ErrorCode.unsupportedVersion, apiKeys: [rangeOf(ApiVersions)] }),
    ),
  };
}
