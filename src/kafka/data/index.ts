import type { Handler } from '../handler.js';

export const dataHandlers: readonly Handler[] = [];
