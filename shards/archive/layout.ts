/** The names of everything in the bucket. Numbers are padded, so that listings come in their order. */
import type { Extent } from './manifest.js';

export const OWNER_KEY = 'owner.json';
export const TOPICS_FOLDER = 'topics/';
export const CLUSTER_FOLDER = 'cluster/';

export function padded(value: number): string {
  return String(value).padStart(16, '0');
}

export function partitionFolder(topicId: string, index: number): string {
  return `${TOPICS_FOLDER}${topicId}/${index}/`;
}

export function manifestFolder(partition: string): string {
  return `${partition}manifests/`;
}

export function extentFolder(partition: string): string {
  return `${partition}extents/`;
}

export function extentKey(partition: string, { baseOffset, endOffset, revision, attempt, level }: Extent): string {
  return `${extentFolder(partition)}${padded(baseOffset)}-${endOffset}-${revision}-${attempt}.${level === 0 ? 'records' : 'page'}`;
}

/** Null for a name that is not one of ours, which is then left alone. */
export function parseExtentName(name: string): { baseOffset: number; revision: number } | null {
  const match = /^(\d{16})-\d+-(\d+)-[0-9a-z]+\.(?:records|page)$/.exec(name);
  return match && { baseOffset: Number(match[1]), revision: Number(match[2]) };
}

export function newAttempt(random: () => number): string {
  const part = (): string =>
    Math.floor(random() * 36 ** 6)
      .toString(36)
      .padStart(6, '0');
  return part() + part();
}
