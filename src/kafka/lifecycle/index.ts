import type { Handler } from '../handler.js';

export const lifecycleHandlers: readonly Handler[] = [];
