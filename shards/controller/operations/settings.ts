/** Changing the settings of topics and of running brokers. */
import { NO_NODE } from '../../../ipc/cluster/changes.js';
import { toOverrideList, topicChange } from '../../../ipc/cluster/difference.js';
import { Refusal } from '../../../ipc/cluster/operation.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { BROKER_SETTINGS, isDynamic, parseBrokerSettings } from '../../../ipc/settings/broker.js';
import { findSetting, type Overrides, quote, SettingError, splitList } from '../../../ipc/settings/setting.js';
import { checkTopicSettings, resolveTopicSettings, TOPIC_SETTINGS } from '../../../ipc/settings/topic.js';
import { AlterSettings, SettingEdit, SettingsOwner } from '../../messages/controller.js';
import { valueBytes } from '../census.js';
import type { Draft } from '../draft.js';
import { planner } from '../planner.js';

interface Edit {
  name: string;
  edit: number;
  value: string | null;
}

/** Ample for the longest real value, a list of throttled replicas. */
const LONGEST_VALUE_BYTES = 32_767;
/** For the values of all topics' settings. Every thread of every node holds them. */
const TOTAL_VALUE_MIB = 32;

/** `inherited` is the list that the setting has when it is not overridden. */
function editList(current: string | undefined, inherited: string, { edit }: Edit, value: string): string {
  const [items, given] = [splitList(current ?? inherited), new Set(splitList(value))];
  return (
    edit === SettingEdit.append ? [...new Set([...items, ...given])] : items.filter((item) => !given.has(item))
  ).join(',');
}

function applyEdits(
  scope: 'topic' | 'broker',
  base: Overrides,
  edits: readonly Edit[],
  inherited: (name: string) => string | undefined,
): Overrides {
  if (new Set(edits.map(({ name }) => name)).size < edits.length) {
    throw new Refusal(ErrorCode.invalidRequest, 'A setting is named twice.');
  }
  const overrides = new Map(Object.entries(base));
  for (const each of edits) {
    const { name, edit, value } = each;
    const declared = findSetting(scope === 'topic' ? TOPIC_SETTINGS : BROKER_SETTINGS, scope, name);
    if (edit < SettingEdit.set || edit > SettingEdit.subtract)
      throw new Refusal(ErrorCode.invalidRequest, `${edit} is not an operation on a setting.`);
    if (edit === SettingEdit.delete) {
      overrides.delete(name);
      continue;
    }
    if (value === null) throw new SettingError(`${name} needs a value`);
    if (edit !== SettingEdit.set && declared.type !== 'list')
      throw new SettingError(`${name} is not a list, so it can only be set or deleted`);
    const edited =
      edit === SettingEdit.set
        ? value.trim()
        : editList(overrides.get(name), inherited(name) ?? declared.fallback, each, value);
    if (Buffer.byteLength(edited) > LONGEST_VALUE_BYTES)
      throw new SettingError(`${name} is longer than ${LONGEST_VALUE_BYTES} bytes`);
    overrides.set(name, edited);
  }
  return Object.fromEntries(overrides);
}

/** A topic's overrides after `edits`, checked. */
export function editTopicSettings(
  { view, census }: Draft,
  current: Overrides,
  replace: boolean,
  edits: readonly Edit[],
): Overrides {
  if (edits.length === 0) return replace ? {} : current;
  const inherited = (name: string): string =>
    String(new Map(Object.entries(resolveTopicSettings({}, view.layers))).get(name));
  const overrides = applyEdits('topic', replace ? {} : current, edits, inherited);
  if (
    checkTopicSettings(overrides, view.layers)['remote.storage.enable'] &&
    !view.settings['remote.log.storage.system.enable']
  ) {
    throw new SettingError('remote.storage.enable needs nodes that were started with --tiered-storage');
  }
  const growthBytes = valueBytes(overrides) - valueBytes(current);
  if (growthBytes > 0 && census.settingBytes + growthBytes > TOTAL_VALUE_MIB * 2 ** 20) {
    throw new Refusal(ErrorCode.policyViolation, `The settings of all topics would exceed ${TOTAL_VALUE_MIB} MiB.`);
  }
  return overrides;
}

function alterTopic(draft: Draft, name: string, replace: boolean, edits: readonly Edit[]): void {
  const topic = draft.requireTopic(name);
  const overrides = editTopicSettings(draft, topic.overrides, replace, edits);
  const next = resolveTopicSettings(overrides, draft.view.layers);
  if (
    topic.settings['remote.storage.enable'] &&
    !next['remote.storage.enable'] &&
    !next['remote.log.delete.on.disable']
  ) {
    throw new SettingError(
      'turning remote.storage.enable off deletes what is in the bucket, so it needs remote.log.delete.on.disable=true; to stop uploads only, set remote.log.copy.disable=true',
    );
  }
  draft.record([topicChange({ ...topic, overrides })]);
}

function alterBroker(draft: Draft, name: string, replace: boolean, edits: readonly Edit[]): void {
  const { view } = draft;
  const node = name === '' ? NO_NODE : [...view.nodes.keys()].find((id) => String(id) === name);
  if (node === undefined) throw new Refusal(ErrorCode.invalidRequest, `There is no node ${quote(name)}.`);
  const base = replace ? {} : (view.brokerOverrides.get(node) ?? {});
  const overrides = applyEdits(
    'broker',
    base,
    edits,
    (setting) => view.brokerOverrides.get(NO_NODE)?.[setting] ?? view.settings.given[setting],
  );
  const fixed = Object.keys(overrides).find((setting) => !isDynamic(setting));
  if (fixed !== undefined)
    throw new Refusal(ErrorCode.invalidRequest, `${fixed} is read at start-up: give it to --set and restart.`);
  parseBrokerSettings(overrides);
  draft.record([{ kind: 'brokerOverrides', node, overrides: toOverrideList(overrides) }]);
}

export const alterSettings = planner(AlterSettings, (draft, { owner, name, replace, edits }) => {
  if (owner === SettingsOwner.topic) alterTopic(draft, name, replace, edits);
  else if (owner === SettingsOwner.broker) alterBroker(draft, name, replace, edits);
  else throw new Refusal(ErrorCode.invalidRequest, 'Only topics and brokers have settings.');
  return {};
});
