import type { Handler } from '../handler.js';

export const adminHandlers: readonly Handler[] = [];
