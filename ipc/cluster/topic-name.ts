import { quote } from '../settings/setting.js';

export const LONGEST_TOPIC_NAME = 249;

/** Why `name` cannot be a topic's, by Kafka's rules; null if it can. */
export function topicNameProblem(name: string): string | null {
  if (name.length === 0 || name.length > LONGEST_TOPIC_NAME)
    return `A topic name has 1 to ${LONGEST_TOPIC_NAME} characters.`;
  if (name === '.' || name === '..') return 'A topic cannot be named "." or "..".';
  if (/^[\w.-]+$/.test(name)) return null;
  return `The topic name ${quote(name)} holds a character other than ASCII letters, digits, ".", "_" and "-".`;
}
