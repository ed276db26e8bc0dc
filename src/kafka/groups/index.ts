import type { Handler } from '../handler.js';

export const groupHandlers: readonly Handler[] = [];
