import type { Handler } from '../handler.js';

export const transactionHandlers: readonly Handler[] = [];
