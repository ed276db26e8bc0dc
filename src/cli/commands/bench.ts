// biome-ignore lint/style/noRestrictedImports: this is the bench's one door, and the broker never loads it
export { define } from '../../../bench/command.js';
