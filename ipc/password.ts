import { pbkdf2Sync } from 'node:crypto';
import type { Task } from './pool.js';

export interface PasswordInput {
  readonly password: string;
  readonly salt: Uint8Array;
  readonly iterations: number;
  readonly hash: string;
  readonly keyBytes: number;
}

/** SCRAM's SaltedPassword. The asynchronous `pbkdf2` would take a file thread, which a journal may be waiting for. */
export const SaltPassword: Task<PasswordInput, Uint8Array> = {
  name: 'salt password',
  run: ({ password, salt, iterations, hash, keyBytes }) => pbkdf2Sync(password, salt, iterations, keyBytes, hash),
};
