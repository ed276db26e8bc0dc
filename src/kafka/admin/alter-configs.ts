/** AlterConfigs replaces all of a resource's overrides. IncrementalAlterConfigs edits them one by one. */
import type { ResponseOf } from '../../../ipc/kafka/api.js';
import { AlterConfigs } from '../../../ipc/kafka/apis/alter-configs.js';
import { IncrementalAlterConfigs } from '../../../ipc/kafka/apis/incremental-alter-configs.js';
import { AlterSettings, SettingEdit } from '../../../shards/messages/controller.js';
import { type Context, handler } from '../handler.js';
import { distinct, NAMED_TWICE, operate } from './operate.js';
import { type Resource, settingsRefusal } from './settings-access.js';

interface Request {
  resources: (Resource & { configs: { name: string; value: string | null; configOperation?: number }[] })[];
  validateOnly: boolean;
}

async function alter(
  { resources, validateOnly }: Request,
  context: Context,
  replace: boolean,
): Promise<ResponseOf<typeof AlterConfigs>> {
  const entries = distinct(resources, ({ resourceType, resourceName }) => `${resourceType} ${resourceName}`);
  const results = await operate(
    context,
    AlterSettings,
    entries,
    (entry) => {
      if (entry.isRepeated) return NAMED_TWICE;
      const edits = entry.configs.map(({ name, value, configOperation = SettingEdit.set }) => ({
        name,
        value,
        edit: configOperation,
      }));
      return (
        settingsRefusal(context.access, 'alterConfigs', entry) ?? {
          owner: entry.resourceType,
          name: entry.resourceName,
          replace,
          edits,
        }
      );
    },
    { validateOnly },
  );
  return {
    responses: results.map(([{ resourceType, resourceName }, result]) => ({ resourceType, resourceName, ...result })),
  };
}

export const alterConfigs = handler(AlterConfigs, (request, context) => alter(request, context, true));

export const incrementalAlterConfigs = handler(IncrementalAlterConfigs, (request, context) =>
  alter(request, context, false),
);
