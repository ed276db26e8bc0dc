/** Settings as Kafka's clients are told of them: each with its value, and every place that gives it one. */
import { NO_NODE } from '../../../ipc/cluster/changes.js';
import type { ClusterView } from '../../../ipc/cluster/view.js';
import { BROKER_SETTINGS, isDynamic } from '../../../ipc/settings/broker.js';
import { int, type Overrides, type Setting, setting, text } from '../../../ipc/settings/setting.js';
import { sourcesOf, TOPIC_SETTINGS, type TopicSetting, textOf } from '../../../ipc/settings/topic.js';

/** Kafka's codes. */
const Source = { topic: 1, thisBroker: 2, allBrokers: 3, startUp: 4, builtIn: 5 } as const;
const TYPE_CODES = { boolean: 1, string: 2, int: 3, short: 4, long: 5, double: 6, list: 7 } as const;
/** By position in `view.layers`. */
const LAYER_SOURCES = [Source.thisBroker, Source.allBrokers, Source.startUp];

/** Such as `log.retention.ms`. A default would seem to overrule the weaker `log.retention.hours`, so Kafka reports none. */
const WITHOUT_DEFAULT = new Set(Object.values(TOPIC_SETTINGS).flatMap(({ synonyms }) => synonyms.slice(0, -1)));

interface Synonym {
  name: string;
  value: string;
  source: number;
}

export interface SettingReport {
  name: string;
  value: string | null;
  readOnly: boolean;
  configSource: number;
  isDefault: boolean;
  /** Strongest first. */
  synonyms: Synonym[];
  configType: number;
  documentation: string;
}

function report(
  name: string,
  declared: Setting,
  value: string | null,
  synonyms: Synonym[],
  readOnly: boolean,
): SettingReport {
  const configSource = synonyms[0]?.source ?? Source.builtIn;
  const isDefault = configSource === Source.builtIn;
  return {
    name,
    value,
    readOnly,
    configSource,
    isDefault,
    synonyms,
    configType: TYPE_CODES[declared.type],
    documentation: declared.description,
  };
}

export function reportTopicSettings(view: ClusterView, overrides: Overrides): SettingReport[] {
  const { layers } = view;
  return Object.entries<TopicSetting>(TOPIC_SETTINGS).map(([name, declared]) => {
    const sources = sourcesOf(name, overrides, layers);
    const synonyms: Synonym[] = sources.map(({ name, value, layer }) => ({
      name,
      value,
      source: LAYER_SOURCES[layer] ?? Source.topic,
    }));
    const [brokerName] = declared.synonyms;
    if (brokerName !== undefined) synonyms.push({ name: brokerName, value: declared.fallback, source: Source.builtIn });
    return report(name, declared, sources[0] === undefined ? declared.fallback : textOf(sources[0]), synonyms, false);
  });
}

/** What Kafka has as settings and Millrace as flags. Tools read these to learn about a broker. */
function reportIdentity({ nodeId, nodes }: ClusterView): SettingReport[] {
  const facts = [
    ['broker.id', int(0), nodeId, '--node-id'],
    ['node.id', int(0), nodeId, '--node-id'],
    ['broker.rack', text, nodes.get(nodeId)?.rack ?? null, '--rack'],
  ] as const;
  return facts.flatMap(([name, kind, fact, flag]) => {
    if (fact === null) return [];
    const value = String(fact);
    return [
      report(
        name,
        setting<unknown>(kind, value, `Set by ${flag}.`),
        value,
        [{ name, value, source: Source.startUp }],
        true,
      ),
    ];
  });
}

/** For this node, every setting. For NO_NODE, only those that were changed for all nodes while they ran. */
export function reportBrokerSettings(view: ClusterView, node: number): SettingReport[] {
  const layers = node === NO_NODE ? [{}, view.brokerOverrides.get(NO_NODE) ?? {}] : view.layers;
  const settings = Object.entries(BROKER_SETTINGS).flatMap(([name, declared]) => {
    const given = layers.flatMap((layer: Overrides, index) => {
      const value = layer[name];
      return value === undefined ? [] : [{ name, value, source: LAYER_SOURCES[index] ?? Source.startUp }];
    });
    if (node === NO_NODE && given.length === 0) return [];
    const synonyms = WITHOUT_DEFAULT.has(name)
      ? given
      : [...given, { name, value: declared.fallback, source: Source.builtIn }];
    return [report(name, declared, synonyms[0]?.value ?? null, synonyms, !isDynamic(name))];
  });
  return node === NO_NODE ? settings : [...settings, ...reportIdentity(view)];
}
