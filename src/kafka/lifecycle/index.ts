import type { Handler } from '../handler.js';
import { deleteRecords } from './delete-records.js';
import { describeLogDirs } from './describe-log-dirs.js';

export const lifecycleHandlers: readonly Handler[] = [deleteRecords, describeLogDirs];
