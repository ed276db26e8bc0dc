import { NO_NODE } from '../../../ipc/cluster/changes.js';
import { Refusal } from '../../../ipc/cluster/operation.js';
import { topicNameProblem } from '../../../ipc/cluster/topic-name.js';
import type { ClusterView } from '../../../ipc/cluster/view.js';
import { DescribeConfigs } from '../../../ipc/kafka/apis/describe-configs.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { quote } from '../../../ipc/settings/setting.js';
import { SettingsOwner } from '../../../shards/messages/controller.js';
import { handler } from '../handler.js';
import { catchUp, distinct } from './operate.js';
import { type Resource, settingsRefusal } from './settings-access.js';
import { reportBrokerSettings, reportTopicSettings, type SettingReport } from './settings-report.js';

function reportsOf(view: ClusterView, { resourceType, resourceName: name }: Resource): SettingReport[] | Refusal {
  if (resourceType === SettingsOwner.broker) {
    if (name === '' || name === String(view.nodeId))
      return reportBrokerSettings(view, name === '' ? NO_NODE : view.nodeId);
    return new Refusal(
      ErrorCode.invalidRequest,
      `This is node ${view.nodeId}. Only node ${quote(name)} knows its own settings.`,
    );
  }
  const topic = view.topic(name);
  if (topic !== undefined) return reportTopicSettings(view, topic.overrides);
  const problem = topicNameProblem(name);
  return problem === null
    ? new Refusal(ErrorCode.unknownTopicOrPartition, `There is no topic '${name}'.`)
    : new Refusal(ErrorCode.invalidTopicException, problem);
}

export const describeConfigs = handler(DescribeConfigs, async (request, context) => {
  // Tools change a setting through one node and at once read it back through another.
  await catchUp(context);
  // Each answer is thousands of times the size of its question, so a repeat is answered once.
  const resources = distinct(request.resources, ({ resourceType, resourceName }) => `${resourceType} ${resourceName}`);
  return {
    results: resources.map((resource) => {
      const { resourceType, resourceName, configurationKeys } = resource;
      const reports = settingsRefusal(context.access, 'describeConfigs', resource) ?? reportsOf(context.view, resource);
      if (reports instanceof Refusal)
        return { resourceType, resourceName, errorCode: reports.errorCode, errorMessage: reports.errorMessage };
      const wanted = new Set(configurationKeys);
      const configs = reports
        .filter(({ name }) => wanted.size === 0 || wanted.has(name))
        .map((report) => ({
          ...report,
          synonyms: request.includeSynonyms ? report.synonyms : [],
          documentation: request.includeDocumentation ? report.documentation : null,
        }));
      return { resourceType, resourceName, configs };
    }),
  };
});
