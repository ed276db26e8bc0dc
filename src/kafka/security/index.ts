import type { Handler } from '../handler.js';

export const securityHandlers: readonly Handler[] = [];
