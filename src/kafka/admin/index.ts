import type { Handler } from '../handler.js';
import { createTopics } from './create-topics.js';
import { deleteTopics } from './delete-topics.js';
import { metadata } from './metadata.js';

export const adminHandlers: readonly Handler[] = [metadata, createTopics, deleteTopics];
