import type { Handler } from '../handler.js';
import { saslAuthenticate, saslHandshake } from './sasl.js';

export const securityHandlers: readonly Handler[] = [saslHandshake, saslAuthenticate];
